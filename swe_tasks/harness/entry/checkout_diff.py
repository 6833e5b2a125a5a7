"""Find what has been edited in a checkout. Its `.git` is the editor's, and is never asked."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from ..contract.files import EXECUTABLE, REGULAR, SYMLINK, File, Files, member_mode, read_member
from ..contract.limits import MAX_PATH_BYTES
from ..contract.paths import CHECKOUT_MTIME, IGNORED_NAMES

MAX_FILE_BYTES = 10 << 20  # of a new file


def find_edits(checkout: Path, origin: ZipFile | None, base: Files) -> Files:
    """The files that differ from the snapshot, which is `base` laid over `origin`."""
    members: dict[str, ZipInfo] = {}
    if origin:
        members = {member.filename: member for member in origin.infolist()}
    snapshot_paths = {*members, *base}
    top = os.path.realpath(checkout)
    present: set[str] = set()
    edits: Files = {}
    for path, info in _walk(top):
        is_from_origin = path in members and path not in base
        if is_from_origin and _is_untouched(info, members[path]):
            present.add(path)
            continue
        objection = _why_left_out(top, path, info, is_new=path not in snapshot_paths)
        if objection:
            print(f"swe-tasks: {path!a} {objection}, and is left out.", file=sys.stderr)
            continue
        present.add(path)
        original = read_member(origin, path) if origin and is_from_origin else base.get(path)
        file = _read(Path(top, path), info)
        if file != original:
            edits[path] = file

    # Deletions come first, to make way for a file that takes a folder's name.
    deleted = [path for path in sorted(snapshot_paths - present) if not _is_ignored(path)]
    return {**dict.fromkeys(deleted), **dict(sorted(edits.items()))}


def _walk(folder: str, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Each file and link under `folder` that can be part of a snapshot."""
    with os.scandir(folder) as entries:
        for entry in entries:
            path = prefix + entry.name
            if entry.name in IGNORED_NAMES or len(os.fsencode(path)) > MAX_PATH_BYTES:
                continue
            if entry.is_dir(follow_symlinks=False):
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


def _why_left_out(top: str, path: str, info: os.stat_result, *, is_new: bool) -> str:
    """Why the file at `path` can't be taken as an edit, or "" if it can."""
    if stat.S_ISLNK(info.st_mode) and _leads_out(top, path):
        return "is a link that leads out of the checkout"
    if is_new and info.st_size > MAX_FILE_BYTES:
        return f"is larger than {MAX_FILE_BYTES >> 20} MB"
    return ""


def _leads_out(top: str, path: str) -> bool:
    link = f"{top}/{path}"
    return os.path.isabs(os.readlink(link)) or not Path(os.path.realpath(link)).is_relative_to(top)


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
