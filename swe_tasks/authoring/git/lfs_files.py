"""Put the content of Git LFS files in place of their pointers, in a snapshot and in its patches."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from swe_tasks.task.git import Repo
from swe_tasks.task.patch import MAX_PATCH_BYTES

from .change import Change
from .lfs_pointers import Pointer, list_pointers
from .lfs_store import LfsStore, lfs_server
from .places import Place, UnavailableError
from .repository import borrow_objects, run_with_input
from .split import diff

# A binary patch holds both versions of a file, as text that is a quarter longer.
_MAX_CHANGED_BYTES = MAX_PATCH_BYTES * 3 // 4


@dataclass
class LfsFiles:
    """The mode and content of those that can be had, and the cause for the others, by path."""

    found: dict[str, tuple[int, bytes]] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)


def read_lfs_files(
    store: LfsStore, repo: Repo, place: Place, commit: str, pointers: dict[str, Pointer], room: int
) -> LfsFiles:
    """The files of these pointers of `commit`: the smallest first, until they fill `room` bytes."""
    files = LfsFiles()
    fitting = {}
    for path, pointer in sorted(pointers.items(), key=lambda item: item[1].size):
        room -= pointer.size
        if room >= 0:
            fitting[path] = pointer
        else:
            files.missing[path] = "the task has no room for it"
    if fitting:
        configured = repo.git.config(
            f"--blob={commit}:.lfsconfig", "--no-includes", "lfs.url", with_exceptions=False
        )
        store.download(place, lfs_server(place.address, configured), fitting.values())
    for path, pointer in fitting.items():
        try:
            files.found[path] = (pointer.mode, store.read(place, pointer))
        except UnavailableError as error:
            files.missing[path] = str(error)
    return files


def read_changed_lfs_files(
    store: LfsStore, repo: Repo, place: Place, change: Change, paths: Collection[str]
) -> tuple[LfsFiles, LfsFiles]:
    """The LFS files among `paths`, before and after the change.

    A file is taken on both sides or on neither. Otherwise its content alone could flip a test.
    """
    sides = []
    room = _MAX_CHANGED_BYTES
    for commit in (change.base, change.head):
        pointers = list_pointers(repo, commit)
        changed = {path: pointers[path] for path in paths if path in pointers}
        sides.append(read_lfs_files(store, repo, place, commit, changed, room))
        room -= sum(len(content) for _, content in sides[-1].found.values())
    before, after = sides
    missing = before.missing | after.missing
    for side in sides:
        side.missing = missing
        side.found = {path: file for path, file in side.found.items() if path not in missing}
    return before, after


def diff_with_content(
    repo: Repo, change: Change, paths: Collection[str], before: LfsFiles, after: LfsFiles
) -> bytes:
    """The patch for `paths`, with the LFS files that were found in place of their pointers."""
    plain = diff(repo, change, paths)  # in a partial clone, this also fetches the other files
    if not any(path in before.found or path in after.found for path in paths):
        return plain
    with borrow_objects(repo.common_dir) as scratch:
        base = _write_tree(scratch, change.base, before)
        head = _write_tree(scratch, change.head, after)
        return diff(scratch, replace(change, base=base, head=head), paths)


def _write_tree(scratch: Repo, commit: str, files: LfsFiles) -> str:
    """The hash of a new tree: that of `commit`, with the content of `files`."""
    scratch.git.read_tree(commit)
    entries = b""
    for path, (mode, content) in files.found.items():
        blob = run_with_input(scratch, content, "hash-object", "-w", "--stdin")
        entries += b"%o %s\t%s\0" % (mode, blob, os.fsencode(path))
    run_with_input(scratch, entries, "update-index", "-z", "--index-info")
    return str(scratch.git.write_tree("--missing-ok"))
