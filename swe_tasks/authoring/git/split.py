"""Split a change into its test patch and its solution."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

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
from .kinds import DOCUMENT, is_code
from .roles import Role, Roles
from .source_paths import find_source_paths
from .tree import Tree

_SUBMODULE = "160000"
# What tools leave behind. It belongs in neither patch.
_LEFTOVER = re.compile(
    rf"(.*/)?({'|'.join(map(re.escape, IGNORED_NAMES))}|[^/]*\.egg-info)(/|$)|.*\.pyc$"
)


@dataclass(frozen=True)
class Split:
    """The paths that go into each of a task's two patches."""

    tests: list[str]
    solution: list[str]
    source_paths: list[str]  # for task.toml
    # Parts of the solution:
    source_data: list[str]  # not code, but the source reads it
    unclaimed: list[str]  # nothing shows that the source uses it, so a run must tell
    disputed: list[str]  # as those, but it may also be the fix

    @property
    def paths(self) -> list[str]:
        """Those of both patches."""
        return sorted([*self.tests, *self.solution])

    def with_tests(self, paths: Collection[str]) -> "Split":
        """The split with these files of the solution in the test patch."""
        return replace(
            self,
            tests=sorted([*self.tests, *paths]),
            solution=[path for path in self.solution if path not in paths],
        )


@dataclass(frozen=True)
class _ChangedFile:
    """A path, with the hashes of its content before and after. All zeros mean no file."""

    path: str
    old_blob: str
    new_blob: str


def split(repo: Repo, change: Change, is_built: Callable[[str], bool] = lambda _: False) -> Split:
    """Sort the changed files into tests and solution. A change that lacks either is unusable.

    `is_built` tells the files that the project's profile knows to be source.
    """
    files = list(_changed_files(repo, change))
    tree = _tree_after(repo, change, files)
    source_paths = find_source_paths(tree, [file.path for file in files])
    added = {file.path for file in files if _is_absent(file.old_blob)}
    roles = Roles(tree, source_paths, added)
    by_path = {file.path: _role(repo, file, roles, is_built) for file in files}
    tests = [path for path, role in by_path.items() if role == "test"]
    solution = [path for path, role in by_path.items() if role != "test"]
    # A change of pytest's settings alone is no test.
    if all(_is_shared_configuration(path) for path in tests):
        raise UnusableCommitError(
            "no-tests", f"{change.head[:12]} changes no test. Commit the fix with a test for it."
        )
    if not solution:
        raise UnusableCommitError(
            "no-code", f"{change.head[:12]} changes only tests. Name the commit that has the fix."
        )
    source = [path for path in solution if by_path[path] == "source"]
    unclaimed = [path for path in solution if by_path[path] == "unclaimed"]
    documents = [path for path in solution if by_path[path] == "other" and DOCUMENT.fullmatch(path)]
    return Split(
        tests=tests,
        solution=solution,
        source_paths=source_paths,
        source_data=[path for path in source if not is_code(tree, path)],
        unclaimed=unclaimed + [path for path in documents if roles.tests_may_read(path)],
        disputed=[path for path in solution if by_path[path] == "disputed"],
    )


def given_split(repo: Repo, change: Change, tests: Collection[str]) -> Split:
    """The split that a dataset has made already: these files are tests, and the others are not."""
    files = list(_changed_files(repo, change))
    solution = [file.path for file in files if file.path not in tests]
    return Split(
        tests=[file.path for file in files if file.path in tests],
        solution=solution,
        source_paths=find_source_paths(_tree_after(repo, change, files), solution),
        source_data=[],
        unclaimed=[],
        disputed=[],
    )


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


def _tree_after(repo: Repo, change: Change, files: list[_ChangedFile]) -> Tree:
    """The files after a change, and beside them those that it deletes."""
    listing = repo.git.ls_tree("-rz", "--full-tree", change.head, stdout_as_string=False)
    blobs = {}
    for row in listing.split(b"\0")[:-1]:  # each row ends in a NUL
        details, _, name = row.partition(b"\t")
        mode, _kind, blob = details.decode().split()
        if mode != _SUBMODULE:
            blobs[os.fsdecode(name)] = blob
    for file in files:
        blobs[file.path] = file.old_blob if _is_absent(file.new_blob) else file.new_blob
    return Tree(blobs, lambda path: _read_blob(repo, blobs[path]))


def _role(repo: Repo, file: _ChangedFile, roles: Roles, is_built: Callable[[str], bool]) -> Role:
    if _is_shared_configuration(file.path):
        # Pytest is never shown a solution's version. The two patches can't share a file.
        old_section = pytest_section(File.of(_read_blob(repo, file.old_blob)))
        new_section = pytest_section(File.of(_read_blob(repo, file.new_blob)))
        if old_section != new_section:
            return "test"
    if TEST_FILE.fullmatch(os.path.basename(file.path)):
        had_tests = DEFINES_TESTS.search(_read_blob(repo, file.old_blob))
        if had_tests and not DEFINES_TESTS.search(_read_blob(repo, file.new_blob)):
            return "test"
    elif is_built(file.path) and not is_protected(file.path, ()):
        return "source"
    return roles.of(file.path)


def _is_shared_configuration(path: str) -> bool:
    """Whether pytest shares the file with other tools, as it does pyproject.toml."""
    return os.path.basename(path) in SHARED_CONFIGURATION and not is_protected(path, ())


def _is_absent(blob: str) -> bool:
    return not blob.strip("0")


def _read_blob(repo: Repo, blob: str) -> bytes:
    if _is_absent(blob):
        return b""
    try:
        *_, data = repo.git.get_object_data(blob)  # through a pipe, which is far quicker
    except ValueError:  # the clone lacks it, and git's own error says why
        return bytes(repo.git.cat_file("blob", blob, stdout_as_string=False))
    return data
