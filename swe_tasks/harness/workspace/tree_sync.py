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

from ..contract.files import File, member_mode
from ..contract.limits import MAX_PATH_BYTES
from ..contract.removal import remove_tree

# Fixed times let `make` tell what is stale: sources are newer than any binary in the snapshot,
# and patched files are newer than everything.
_BINARY_TIME = 1_500_000_000
_SOURCE_TIME = 1_600_000_000
_PATCHED_TIME = 1_700_000_000

# What `stat` says of a file, as far as any write would change it. The mode comes first, and is all
# that a folder's stamp has.
Stamp = tuple[int, ...]


class Patched(NamedTuple):
    """A file that a patch has changed."""

    file: File


class Packed(NamedTuple):
    """A file that is read from an archive when it is written."""

    archive: ZipFile
    member: str


class Link(NamedTuple):
    """A link to a file or a whole folder elsewhere."""

    target: str


class Copy(NamedTuple):
    """A copy of a file elsewhere."""

    source: str
    stamp: Stamp  # tells one version of the source from the next


TreeEntry = Union[File, Patched, Packed, Link, Copy, None]  # None: a folder, even if it stays empty
TreeSpec = dict[str, TreeEntry]  # by relative path; the folders on the way are implied


def scan(root: str) -> dict[str, Stamp]:
    """The stamp of all that is under `root`, by relative path. Parents come first."""
    found: dict[str, Stamp] = {}
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(f"{root}/{prefix}") as entries:
            for entry in entries:
                path = prefix + entry.name
                info = entry.stat(follow_symlinks=False)
                if not stat.S_ISDIR(info.st_mode):
                    found[path] = _file_stamp(info)
                    continue
                found[path] = (info.st_mode,)
                # Only a test makes a longer path, and its folder goes whatever it holds.
                is_short = len(os.fsencode(path)) < 2 * MAX_PATH_BYTES
                if is_short and os.access(entry.path, os.R_OK | os.X_OK):
                    pending.append(f"{path}/")
    return found


def put_entry(spec: TreeSpec, path: str, entry: TreeEntry) -> None:
    """Put `entry` at `path`, or with None take away what is there.

    A linked folder on the way becomes a folder of links, so that its target is left alone.
    """
    parts = path.split("/")
    for depth in range(1, len(parts)):
        folder = "/".join(parts[:depth])
        in_the_way = spec.pop(folder, None)
        if isinstance(in_the_way, Link) and os.path.isdir(in_the_way.target):
            for name in os.listdir(in_the_way.target):
                spec[f"{folder}/{name}"] = Link(f"{in_the_way.target}/{name}")
    spec.pop(path, None)
    if entry is not None:
        spec[path] = entry


def copies(root: str, prefix: str) -> TreeSpec:
    """The spec that copies all under `root` to `prefix`."""
    spec: TreeSpec = {}
    for path, stamp in scan(root).items():
        if stat.S_ISDIR(stamp[0]):
            spec[f"{prefix}/{path}"] = None
        else:
            spec[f"{prefix}/{path}"] = Copy(f"{root}/{path}", stamp)
    return spec


class TreeSync:
    """Makes the folder `root`, and remembers what it has written there."""

    def __init__(self, root: Path) -> None:
        root.mkdir()
        self.root = str(root)
        self._folder_stamp = (root.stat().st_mode,)  # that of any folder as it is made
        self._written: dict[str, tuple[TreeEntry, Stamp]] = {}

    def sync(self, spec: TreeSpec) -> None:
        """Make the folder hold just `spec`."""
        folders = _folders(spec)
        kept = self._remove_what_differs(spec, folders)
        for folder in sorted(folders - kept):
            os.mkdir(f"{self.root}/{folder}")
        self._written = {path: self._written[path] for path in kept - folders}
        for path in spec.keys() - kept - folders:
            target = f"{self.root}/{path}"
            _write(target, spec[path])
            self._written[path] = (spec[path], _file_stamp(os.lstat(target)))

    def capture(self, spec: TreeSpec, keep: Path) -> TreeSpec:
        """The spec of the folder as a program has left it, since it was synced to `spec`.

        The files that the program has written are moved into `keep`, to be copied from there.
        """
        remove_tree(keep)
        keep.mkdir()
        captured: TreeSpec = {}
        for index, (path, stamp) in enumerate(scan(self.root).items()):
            mode = stamp[0]
            if stat.S_ISDIR(mode):
                captured[path] = None
            elif self._is_as_written(path, stamp, spec):
                captured[path] = spec[path]
            elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                source = f"{keep}/{index}"
                os.rename(f"{self.root}/{path}", source)
                # With the time, it differs from an earlier capture's file of that name.
                captured[path] = Copy(source, (*stamp, time.monotonic_ns()))
        return captured

    def _remove_what_differs(self, spec: TreeSpec, folders: set[str]) -> set[str]:
        """Delete all that `spec` lacks or has otherwise, and return the paths that are left."""
        kept: set[str] = set()
        removed: set[str] = set()
        for path, stamp in scan(self.root).items():
            is_wanted_folder = path in folders and stamp == self._folder_stamp
            if _parent(path) in removed:
                removed.add(path)
            elif is_wanted_folder or self._is_as_written(path, stamp, spec):
                kept.add(path)
            else:
                remove_tree(Path(self.root, path))
                removed.add(path)
        return kept

    def _is_as_written(self, path: str, stamp: Stamp, spec: TreeSpec) -> bool:
        """Whether the file was written from the entry that `spec` has, and not touched since."""
        return self._written.get(path) == (spec.get(path), stamp)


def _file_stamp(info: os.stat_result) -> Stamp:
    return (info.st_mode, info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino)


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _folders(spec: TreeSpec) -> set[str]:
    """The folders that `spec` names or implies."""
    folders: set[str] = set()
    for path, entry in spec.items():
        folder = path if entry is None else _parent(path)
        while folder and folder not in folders:
            folders.add(folder)
            folder = _parent(folder)
    return folders


def _write(target: str, entry: TreeEntry) -> None:
    if isinstance(entry, Link):
        os.symlink(entry.target, target)
    elif isinstance(entry, Copy):
        shutil.copy2(entry.source, target, follow_symlinks=False)
    elif isinstance(entry, Patched):
        _write_file(target, entry.file.data, entry.file.mode, is_patched=True)
    elif isinstance(entry, Packed):
        mode = member_mode(entry.archive.getinfo(entry.member))
        _write_file(target, entry.archive.read(entry.member), mode)
    elif isinstance(entry, File):
        _write_file(target, entry.data, entry.mode)


def _write_file(target: str, data: bytes, mode: int, *, is_patched: bool = False) -> None:
    """Create a file or a link from git's `mode`. A file gets one of the fixed times."""
    if stat.S_ISLNK(mode):
        os.symlink(data, target)
        return
    descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode & 0o777)
    with open(descriptor, "wb") as sink:
        sink.write(data)
    if is_patched:
        modified = _PATCHED_TIME
    elif b"\0" in data[:8000]:  # git's own test for a binary file
        modified = _BINARY_TIME
    else:
        modified = _SOURCE_TIME
    os.utime(target, (modified, modified))
