"""Find what has been edited in a checkout. Its `.git` is the editor's, and is never asked."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from .job import EXECUTABLE, REGULAR, SYMLINK, File, Files
from .limits import MAX_PATH_BYTES
from .mirror import unpack

# A checkout's files are written with this time, so only those that have another need reading.
# An edit that forges it is merely left out, as jobs build from the snapshot and the edits found.
UNTOUCHED = 1_600_000_000
MAX_FILE_BYTES = 10 << 20
# What tools leave in a folder. It is part of no snapshot.
LITTER = frozenset(
    {
        ".git",
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".DS_Store",
    }
)


def find_edits(checkout: Path, origin: ZipFile | None, base: Files) -> Files:
    """The files that differ from the snapshot, which is `base` laid over `origin`."""
    members = {m.filename: m for m in origin.infolist()} if origin else {}
    top = os.path.realpath(checkout)
    present: set[str] = set()
    edits: Files = {}
    for path, info in _walk(top):
        is_link = stat.S_ISLNK(info.st_mode)
        mode = SYMLINK if is_link else EXECUTABLE if info.st_mode & 0o100 else REGULAR
        member = None if path in base else members.get(path)
        facts = member and (member.file_size, member.external_attr >> 16, UNTOUCHED)
        if facts == (info.st_size, mode, info.st_mtime):
            present.add(path)
        elif is_link and _leads_out(top, path):
            _leave_out(path, "is a link that leads out of the checkout")
        elif info.st_size > MAX_FILE_BYTES and not (member or path in base):
            _leave_out(path, f"is larger than {MAX_FILE_BYTES >> 20} MB")
        else:
            present.add(path)
            place = Path(top, path)
            file = File.of(os.fsencode(os.readlink(place)) if is_link else place.read_bytes(), mode)
            if file != (unpack(origin, path) if origin and member else base.get(path)):
                edits[path] = file
    deleted = (path for path in {*members, *base} - present if LITTER.isdisjoint(path.split("/")))
    # Deletions come first, to make way for a file that takes a folder's name.
    return {**dict.fromkeys(sorted(deleted)), **dict(sorted(edits.items()))}


def _walk(folder: str, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name in LITTER or len(os.fsencode(prefix + entry.name)) > MAX_PATH_BYTES:
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_symlink() or entry.is_file():
                yield prefix + entry.name, entry.stat(follow_symlinks=False)


def _leads_out(top: str, path: str) -> bool:
    link = f"{top}/{path}"
    return os.path.isabs(os.readlink(link)) or not Path(os.path.realpath(link)).is_relative_to(top)


def _leave_out(path: str, why: str) -> None:
    print(f"swe-tasks: {path!a} {why}, and is left out.", file=sys.stderr)
