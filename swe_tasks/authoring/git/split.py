"""Split a change into its test patch and its solution."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from swe_tasks.harness.contract.files import File
from swe_tasks.harness.contract.paths import IGNORED_NAMES
from swe_tasks.harness.policy.invocations import DEFINES_TESTS, TEST_FILE
from swe_tasks.harness.policy.protected_files import (
    SHARED_CONFIGURATION,
    is_protected,
    pytest_section,
)
from swe_tasks.task.git import Repo

from .change import Change, UnusableCommitError

_SUBMODULE = "160000"
# Besides those that the harness protects. Deeper down, `testing` is often a package's own API.
_TEST_FOLDER = re.compile(r"(testing|unit_?tests?|specs?)/|(.*/)?(test_?data|__snapshots__)/")
# What tools leave behind. It belongs in neither patch.
_LEFTOVER = re.compile(
    rf"(.*/)?({'|'.join(map(re.escape, IGNORED_NAMES))}|[^/]*\.egg-info)(/|$)|.*\.pyc$"
)


@dataclass(frozen=True)
class Split:
    """The paths that go into each of a task's two patches."""

    tests: list[str]
    solution: list[str]


@dataclass(frozen=True)
class _ChangedFile:
    """A path, with the hashes of its content before and after. All zeros mean no file."""

    path: str
    old_blob: str
    new_blob: str


def split(repo: Repo, change: Change) -> Split:
    """Sort the changed files into tests and solution. A change that lacks either is unusable."""
    tests = []
    solution = []
    for file in _changed_files(repo, change):
        if _is_test(repo, file):
            tests.append(file.path)
        else:
            solution.append(file.path)
    # A change of pytest's settings alone is no test.
    if all(_is_shared_configuration(path) for path in tests):
        raise UnusableCommitError(
            "no-tests", f"{change.head[:12]} changes no test. Commit the fix with a test for it."
        )
    if not solution:
        raise UnusableCommitError(
            "no-code", f"{change.head[:12]} changes only tests. Name the commit that has the fix."
        )
    return Split(tests, solution)


def diff(repo: Repo, change: Change, paths: Collection[str]) -> bytes:
    """The patch for those files of a change that are among `paths`.

    A file that moves in or out of `paths` is created or deleted, and not renamed.
    """
    if not paths:
        return b""  # git would take no paths for all paths
    options = ("-p", "--binary", "-M", "--no-ext-diff", "--no-textconv")
    patch: bytes = repo.git.diff_tree(
        *options,
        change.base,
        change.head,
        "--",
        *paths,
        stdout_as_string=False,
        strip_newline_in_stdout=False,
    )
    return patch


def _changed_files(repo: Repo, change: Change) -> Iterator[_ChangedFile]:
    """The files of a change, without submodules and leftovers."""
    listing = repo.git.diff_tree(
        "-r", "-z", "--no-renames", change.base, change.head, stdout_as_string=False
    )
    # Each file has two fields: its modes, hashes and status, and then its path.
    fields = [os.fsdecode(field) for field in listing.split(b"\0")]
    for header, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old_blob, new_blob, _status = header.removeprefix(":").split()
        if _SUBMODULE not in (old_mode, new_mode) and not _LEFTOVER.match(path):
            yield _ChangedFile(path, old_blob, new_blob)


def _is_test(repo: Repo, file: _ChangedFile) -> bool:
    """Whether a file belongs in the test patch."""
    if is_protected(file.path, ()) or _TEST_FOLDER.match(file.path):
        return True
    if _is_shared_configuration(file.path):
        # Pytest is never shown a solution's version. The two patches can't share a file.
        old_section = pytest_section(File.of(_read_blob(repo, file.old_blob)))
        new_section = pytest_section(File.of(_read_blob(repo, file.new_blob)))
        return old_section != new_section
    if not TEST_FILE.fullmatch(os.path.basename(file.path)):
        return False
    # The name alone would also fit a package's own test_utils.py.
    blobs = (file.old_blob, file.new_blob)
    return any(DEFINES_TESTS.search(_read_blob(repo, blob)) for blob in blobs)


def _is_shared_configuration(path: str) -> bool:
    """Whether pytest shares the file with other tools, as it does pyproject.toml."""
    return os.path.basename(path) in SHARED_CONFIGURATION and not is_protected(path, ())


def _read_blob(repo: Repo, blob: str) -> bytes:
    is_absent = not blob.strip("0")
    if is_absent:
        return b""
    return bytes(repo.git.cat_file("blob", blob, stdout_as_string=False))
