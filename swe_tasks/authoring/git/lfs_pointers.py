"""Find the files of a commit that only point to their content in Git LFS."""

import os
import posixpath
import re
from dataclasses import dataclass

from swe_tasks.task.git import Repo

from .repository import borrow_objects, run_with_input

_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*"
)
_POINTER_SIZES = range(120, 160)


@dataclass(frozen=True)
class Pointer:
    """What a commit holds in place of a file."""

    mode: int
    sha256: str
    size: int


def list_pointers(repo: Repo, commit: str) -> dict[str, Pointer]:
    """The pointers by path. One that .gitattributes does not give to LFS is a plain file."""
    if not _mentions_lfs(repo, commit):
        return {}
    listing = repo.git.ls_tree("-rlz", "--full-tree", commit, stdout_as_string=False)
    pointers = {}
    for row in listing.split(b"\0")[:-1]:  # each row ends in a NUL
        details, _, path = row.partition(b"\t")
        mode, _kind, blob, size = details.decode().split()
        if not (mode.startswith("100") and size.isdigit() and int(size) in _POINTER_SIZES):
            continue
        found = _POINTER.fullmatch(repo.git.get_object_data(blob)[-1])
        if found:
            pointers[os.fsdecode(path)] = Pointer(int(mode, 8), found[1].decode(), int(found[2]))
    return {path: pointers[path] for path in _filtered_by_lfs(repo, commit, list(pointers))}


def _mentions_lfs(repo: Repo, commit: str) -> bool:
    """Whether any .gitattributes does. Most repositories need no closer look."""
    listing = repo.git.ls_tree("-rz", "--full-tree", commit, stdout_as_string=False)
    for row in listing.split(b"\0"):
        details, _, path = row.partition(b"\t")
        if posixpath.basename(path) == b".gitattributes" and b" blob " in details:
            *_, rules = repo.git.get_object_data(details.split()[2].decode())
            if b"filter=lfs" in rules:
                return True
    return False


def _filtered_by_lfs(repo: Repo, commit: str, paths: list[str]) -> list[str]:
    if not paths:
        return []
    with borrow_objects(repo.common_dir) as scratch:
        scratch.git.read_tree(commit)
        names = b"".join(os.fsencode(path) + b"\0" for path in paths)
        listing = run_with_input(
            scratch, names, "check-attr", "--cached", "--stdin", "-z", "filter"
        )
    fields = [os.fsdecode(field) for field in listing.split(b"\0")]  # path, attribute, value
    return [path for path, value in zip(fields[::3], fields[2::3], strict=False) if value == "lfs"]
