"""Find what has been edited in a checkout. Its `.git` is the editor's, and is never asked."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from ..contract.files import EXECUTABLE, REGULAR, SYMLINK, File, Files, member_mode, read_member
from ..contract.paths import CHECKOUT_MTIME, IGNORED_NAMES
from ..policy.leftovers import LINK_OUT, TOO_LARGE, Leftover, Leftovers, describe, is_too_long
from ..policy.links import leads_out, target_on_disk

MAX_FILE_BYTES = 10 << 20  # of a new file


def find_edits(checkout: Path, origin: ZipFile | None, base: Files) -> Files:
    """The files that differ from the snapshot, which is `base` laid over `origin`."""
    members: dict[str, ZipInfo] = {}
    if origin:
        members = {member.filename: member for member in origin.infolist()}
    snapshot_paths = {*members, *base}
    top = os.path.realpath(checkout)
    present = dict(_walk(top))

    def is_edited(path: str, info: os.stat_result) -> bool:
        if path in base:
            original = base[path]
        elif origin and path in members:
            if _is_untouched(info, members[path]):
                return False
            original = read_member(origin, path)
        else:
            return True
        if original is None or info.st_size != len(original.data):
            return True
        return _read(Path(top, path), info) != original

    edited = {path: info for path, info in present.items() if is_edited(path, info)}
    gone = {path for path in snapshot_paths - present.keys() if not _is_ignored(path)}
    gone_sizes = {_size_in_snapshot(path, members, base) for path in gone}
    left_out = _find_leftovers(top, edited, snapshot_paths, gone_sizes)
    for phrase in describe(left_out.values()):
        # The agent chose the names, so none may look like a marker in a harness's log.
        shown = ascii(phrase)[1:-1].replace(">>", "> > ")
        print(f"swe-tasks: {shown} is left out.", file=sys.stderr)
    # A link that is left out has still replaced the file that was there.
    gone |= {path for path in snapshot_paths & left_out.keys() if left_out[path].reason == LINK_OUT}

    # Deletions come first, to make way for a file that takes a folder's name.
    edits: Files = dict.fromkeys(sorted(gone))
    for path in sorted(edited.keys() - left_out.keys()):
        edits[path] = _read(Path(top, path), edited[path])
    return edits


def _size_in_snapshot(path: str, members: dict[str, ZipInfo], base: Files) -> int:
    if path not in base:
        return members[path].file_size
    file = base[path]
    return len(file.data) if file else 0


def _find_leftovers(
    top: str, edited: dict[str, os.stat_result], snapshot_paths: set[str], gone_sizes: set[int]
) -> dict[str, Leftover]:
    """The edited files that are left out. One of `gone_sizes` may be a file that has only moved."""
    leftovers = Leftovers(snapshot_paths, edited)
    left_out: dict[str, Leftover] = {}
    sizes: dict[str, int] = {}
    for path, info in edited.items():
        is_new = leftovers.is_new(path)
        if leftover := leftovers.by_path(path):
            left_out[path] = leftover
        elif stat.S_ISLNK(info.st_mode) and leads_out(path, partial(target_on_disk, top)):
            left_out[path] = Leftover(path, LINK_OUT)
        elif is_new and info.st_size in gone_sizes:
            continue
        elif is_new and info.st_size > MAX_FILE_BYTES:
            left_out[path] = Leftover(path, TOO_LARGE)
        else:
            sizes[path] = info.st_size
    return {**left_out, **leftovers.by_size(sizes)}


def _walk(folder: str, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Each file and link under `folder`, but for those in caches."""
    with os.scandir(folder) as entries:
        for entry in entries:
            path = prefix + entry.name
            if entry.name in IGNORED_NAMES:
                continue
            if is_too_long(path):  # it is named as one file, and nothing under it is looked at
                yield path, entry.stat(follow_symlinks=False)
            elif entry.is_dir(follow_symlinks=False):
                yield from _walk(entry.path, f"{path}/")
            elif entry.is_symlink() or entry.is_file():
                yield path, entry.stat(follow_symlinks=False)


def _is_ignored(path: str) -> bool:
    return not IGNORED_NAMES.isdisjoint(path.split("/"))


def _is_untouched(info: os.stat_result, member: ZipInfo) -> bool:
    """Whether a file still has the time, size and mode that it was checked out with."""
    return (
        info.st_mtime == CHECKOUT_MTIME
        and info.st_size == member.file_size
        and _git_mode(info) == member_mode(member)
    )


def _read(place: Path, info: os.stat_result) -> File:
    """The file at `place`. A link's content is its target's name."""
    mode = _git_mode(info)
    if mode == SYMLINK:
        return File.of(os.fsencode(os.readlink(place)), mode)
    return File.of(place.read_bytes(), mode)


def _git_mode(info: os.stat_result) -> int:
    if stat.S_ISLNK(info.st_mode):
        return SYMLINK
    if info.st_mode & stat.S_IXUSR:
        return EXECUTABLE
    return REGULAR
