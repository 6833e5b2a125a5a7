"""Keep a folder equal to a description of it, rewriting only what differs.

Every repeat starts from a fresh tree. Comparing `stat` records gives one in milliseconds, where
copying a large repository would take seconds.
"""

from __future__ import annotations

import os
import shutil
import stat
import time
from pathlib import Path
from typing import NamedTuple, Union
from zipfile import ZipFile

from .job import File
from .limits import MAX_PATH_BYTES

# Fixed times let `make` tell what is stale: sources are newer than any binary in the snapshot,
# and patched files are newer than everything.
_BINARY_TIME, _SOURCE_TIME, _PATCHED_TIME = 1_500_000_000, 1_600_000_000, 1_700_000_000


class Patched(NamedTuple):
    file: File


class Packed(NamedTuple):
    archive: ZipFile
    member: str


class Link(NamedTuple):
    """A link to a file or a whole folder elsewhere."""

    target: str


class Copy(NamedTuple):
    source: str
    stamp: Stamp  # tells one version of the source from the next


Stamp = tuple[int, ...]
Entry = Union[File, Patched, Packed, Link, Copy, None]  # None: a folder, even if it stays empty
State = dict[str, Entry]


def unpack(archive: ZipFile, member: str) -> File:
    return File.of(archive.read(member), archive.getinfo(member).external_attr >> 16)


def scan(root: str) -> dict[str, Stamp]:
    """A record of all under `root` that any write would change. Parents come first."""
    found: dict[str, Stamp] = {}
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(f"{root}/{prefix}") as entries:
            for entry in entries:
                info, path = entry.stat(follow_symlinks=False), prefix + entry.name
                if stat.S_ISDIR(info.st_mode):
                    found[path] = (info.st_mode,)
                    # Only a test makes a longer path, and its folder goes whatever it holds.
                    is_near = len(os.fsencode(path)) < 2 * MAX_PATH_BYTES
                    if is_near and os.access(entry.path, os.R_OK | os.X_OK):
                        pending.append(f"{path}/")
                else:
                    found[path] = _stamp(info)
    return found


def remove(path: Path) -> None:
    """Delete whatever is at `path`, even folders that a test has made read-only or endless."""
    if not _open_or_unlink(path):
        return
    # Each folder moves to the top before it is emptied, so no path grows long.
    while folders := list(filter(_open_or_unlink, path.iterdir())):
        for folder in folders:
            for inner in list(filter(_open_or_unlink, folder.iterdir())):
                inner.rename(path / os.urandom(8).hex())
            folder.rmdir()
    path.rmdir()


def _open_or_unlink(path: Path) -> bool:
    """Whether `path` is a folder, and so is still there."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return False
    path.chmod(0o700)
    return True


def lay(state: State, path: str, entry: Entry) -> None:
    """Put `entry` at `path`, or with None take away what is there.

    A linked folder on the way becomes a folder of links, so that its target is left alone.
    """
    parts = path.split("/")
    for depth in range(1, len(parts)):
        folder = "/".join(parts[:depth])
        link = state.pop(folder, None)
        if isinstance(link, Link) and os.path.isdir(link.target):
            state.update(
                {f"{folder}/{n}": Link(f"{link.target}/{n}") for n in os.listdir(link.target)}
            )
    state.pop(path, None)
    if entry is not None:
        state[path] = entry


def copies(root: str, prefix: str) -> State:
    """The state that copies all under `root` to `prefix`."""
    return {
        f"{prefix}/{path}": None if stat.S_ISDIR(stamp[0]) else Copy(f"{root}/{path}", stamp)
        for path, stamp in scan(root).items()
    }


class Mirror:
    def __init__(self, root: Path) -> None:
        root.mkdir()
        self.root = str(root)
        self._folder_stamp = (root.stat().st_mode,)
        self._placed: dict[str, tuple[Entry, Stamp]] = {}

    def sync(self, state: State) -> None:
        folders = _folders(state)
        kept, gone = set(), set()
        for path, stamp in scan(self.root).items():
            if path.rpartition("/")[0] in gone:
                gone.add(path)
            elif (path in folders and stamp == self._folder_stamp) or (
                self._placed.get(path) == (state.get(path), stamp)
            ):
                kept.add(path)
            else:
                remove(Path(self.root, path))
                gone.add(path)
        for folder in sorted(folders - kept):
            os.mkdir(f"{self.root}/{folder}")
        self._placed = {path: self._placed[path] for path in kept - folders}
        for path in state.keys() - kept - folders:
            target = f"{self.root}/{path}"
            _write(target, state[path])
            self._placed[path] = (state[path], _stamp(os.lstat(target)))

    def capture(self, state: State, keep: Path) -> State:
        """The state of the folder as a build left it. Its outputs are moved into `keep`."""
        remove(keep)
        keep.mkdir()
        built: State = {}
        for index, (path, stamp) in enumerate(scan(self.root).items()):
            if stat.S_ISDIR(stamp[0]):
                built[path] = None
            elif self._placed.get(path) == (state.get(path), stamp):
                built[path] = state[path]
            elif stat.S_ISREG(stamp[0]) or stat.S_ISLNK(stamp[0]):
                os.rename(f"{self.root}/{path}", keep / str(index))
                built[path] = Copy(f"{keep}/{index}", (*stamp, time.monotonic_ns()))
        return built


def _stamp(info: os.stat_result) -> Stamp:
    return (info.st_mode, info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino)


def _folders(state: State) -> set[str]:
    folders = {""}
    for path, entry in state.items():
        folder = path if entry is None else path.rpartition("/")[0]
        while folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders - {""}


def _write(target: str, entry: Entry) -> None:
    if isinstance(entry, Link):
        os.symlink(entry.target, target)
    elif isinstance(entry, Copy):
        shutil.copy2(entry.source, target, follow_symlinks=False)
    elif isinstance(entry, Patched):
        _write_file(target, entry.file.data, entry.file.mode, _PATCHED_TIME)
    elif isinstance(entry, Packed):
        mode = entry.archive.getinfo(entry.member).external_attr >> 16
        _write_file(target, entry.archive.read(entry.member), mode)
    elif entry is not None:
        _write_file(target, entry.data, entry.mode)


def _write_file(target: str, data: bytes, mode: int, modified: int = 0) -> None:
    if stat.S_ISLNK(mode):
        os.symlink(data, target)
        return
    with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode & 0o777), "wb") as sink:
        sink.write(data)
    modified = modified or (_BINARY_TIME if b"\0" in data[:8000] else _SOURCE_TIME)
    os.utime(target, (modified, modified))
