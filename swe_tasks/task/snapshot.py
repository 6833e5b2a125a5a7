"""What patches apply to: an origin, with `base/` laid over it."""

import os
import stat
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from ..errors import TaskError
from ..harness.job import File, Files
from ..harness.mirror import unpack


@lru_cache(maxsize=8)
def _open(archive: Path) -> tuple[ZipFile, frozenset[str]]:
    opened = ZipFile(archive)
    return opened, frozenset(opened.namelist())


def write_archive(target: Path, files: Iterable[tuple[str, int, bytes]]) -> None:
    """Keep an origin's paths, modes and contents in one file that is quick to read from."""
    with ZipFile(target, "w") as archive:
        for path, mode, data in files:
            member = ZipInfo(path)
            member.external_attr = mode << 16
            archive.writestr(member, data)


class Snapshot:
    def __init__(self, archive: Path | None, base: Files) -> None:
        self.archive = archive
        self.base = base
        self._origin: ZipFile | None
        self._origin, self._members = _open(archive) if archive else (None, frozenset[str]())
        if problem := self.conflict(base):
            raise TaskError(f"base/{problem}")

    @property
    def paths(self) -> set[str]:
        return {*self._members, *self.base}

    def get(self, path: str) -> File | None:
        if path in self.base:
            return self.base[path]
        return unpack(self._origin, path) if self._origin and path in self._members else None

    def files(self) -> dict[str, File]:
        return {path: file for path in sorted(self.paths) if (file := self.get(path))}

    def conflict(self, changes: Files) -> str | None:
        """Why `changes` can't be laid over the snapshot, if they can't."""

        def after(path: str) -> File | None:
            return changes[path] if path in changes else self.get(path)

        def link_at(path: str) -> str | None:
            file = after(path)
            return os.fsdecode(file.data) if file and file.is_link else None

        present = {path for path, file in changes.items() if file}
        remaining = (self.paths - changes.keys()) | present
        folders = {path.rpartition("/")[0] for path in remaining}
        for folder in list(folders):
            while folder := folder.rpartition("/")[0]:
                folders.add(folder)
        for path in sorted(folders & remaining):
            return f"{path} would be both a folder and a file or link. Rename one of them."
        if any(file and file.is_link for file in changes.values()):
            # One new link can change where the others lead.
            for path in sorted(filter(self._may_be_link, remaining - present)) + sorted(present):
                if link_at(path) is not None and leads_out(path, link_at):
                    return f"{path} is a link that leads out of the tree. Remove it."
        return None

    def _may_be_link(self, path: str) -> bool:
        if self._origin and path not in self.base:
            return stat.S_ISLNK(self._origin.getinfo(path).external_attr >> 16)
        return True


def leads_out(path: str, link_at: Callable[[str], str | None]) -> bool:
    """Whether following `path` through the tree's links ever leaves the tree."""
    resolved: list[str] = []
    pending, hops = path.split("/"), 0
    while pending:
        part = pending.pop(0)
        if part == "..":
            if not resolved:
                return True
            resolved.pop()
        elif part not in ("", "."):
            target = link_at("/".join([*resolved, part]))
            if target is None:
                resolved.append(part)
            elif not target or target.startswith("/") or "\0" in target or (hops := hops + 1) > 40:
                return True
            else:
                pending[:0] = target.split("/")
    return False
