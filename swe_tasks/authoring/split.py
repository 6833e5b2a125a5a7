"""Split a change into its test patch and its solution."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass

from ..harness.commands import DEFINES_TESTS, TEST_FILE
from ..harness.edits import LITTER
from ..harness.job import File
from ..harness.protect import SHARED_CONFIGURATION, is_protected, pytest_section
from ..task.repository import Repo
from .change import Change, UnfitError

_SUBMODULE = "160000"
# Besides those that the harness protects. Deeper down, `testing` is often a package's own API.
_TEST_FOLDER = re.compile(r"(testing|unit_?tests?|specs?)/|(.*/)?(test_?data|__snapshots__)/")
_LEFTOVER = re.compile(rf"(.*/)?({'|'.join(map(re.escape, LITTER))}|[^/]*\.egg-info)(/|$)|.*\.pyc$")


@dataclass(frozen=True)
class Split:
    tests: list[str]
    solution: list[str]


def split(repo: Repo, change: Change) -> Split:
    listing = repo.git.diff_tree(
        "-r", "-z", "--no-renames", change.base, change.head, stdout_as_string=False
    )
    fields = [os.fsdecode(field) for field in listing.split(b"\0")]
    found = Split([], [])
    for facts, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, *blobs, _ = facts.removeprefix(":").split()
        if _SUBMODULE not in (old_mode, new_mode) and not _LEFTOVER.match(path):
            (found.tests if _is_test(repo, path, blobs) else found.solution).append(path)
    if all(map(_is_shared, found.tests)):
        raise UnfitError(
            "no-tests", f"{change.head[:12]} changes no test. Commit the fix with a test for it."
        )
    if not found.solution:
        raise UnfitError(
            "no-code", f"{change.head[:12]} changes only tests. Name the commit that has the fix."
        )
    return found


def diff(repo: Repo, change: Change, paths: Collection[str]) -> bytes:
    """A file that moves in or out of `paths` is created or deleted, and not renamed."""
    if not paths:
        return b""
    patch: bytes = repo.git.diff_tree(
        *("-p", "--binary", "-M", "--no-ext-diff", "--no-textconv", change.base, change.head),
        *("--", *paths),
        stdout_as_string=False,
        strip_newline_in_stdout=False,
    )
    return patch


def _is_test(repo: Repo, path: str, blobs: list[str]) -> bool:
    if is_protected(path, ()) or _TEST_FOLDER.match(path):
        return True
    if _is_shared(path):
        # Pytest is never shown a solution's version. The two patches can't share a file.
        old, new = (pytest_section(File.of(_read(repo, blob))) for blob in blobs)
        return old != new
    # The name alone would also fit a package's own test_utils.py.
    return bool(TEST_FILE.fullmatch(os.path.basename(path))) and any(
        DEFINES_TESTS.search(_read(repo, blob)) for blob in blobs
    )


def _is_shared(path: str) -> bool:
    return os.path.basename(path) in SHARED_CONFIGURATION and not is_protected(path, ())


def _read(repo: Repo, blob: str) -> bytes:
    is_absent = not blob.strip("0")
    return b"" if is_absent else bytes(repo.git.cat_file("blob", blob, stdout_as_string=False))
