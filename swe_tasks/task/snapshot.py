"""What patches apply to: an origin's files, with those of `base/` on top."""

import os
import stat
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile, ZipInfo

from swe_tasks.errors import TaskError
from swe_tasks.harness.contract.files import File, Files, read_member
from swe_tasks.harness.policy.leftovers import folders_of
from swe_tasks.harness.policy.links import leads_out

__all__ = ["Conflict", "Snapshot", "leads_out", "write_archive"]


@lru_cache(maxsize=8)
def _open_archive(archive: Path) -> tuple[ZipFile, frozenset[str]]:
    """An origin's archive and its paths. It stays open, since many tasks share it."""
    opened = ZipFile(archive)
    return opened, frozenset(opened.namelist())


def write_archive(target: Path, files: Iterable[tuple[str, int, bytes]]) -> None:
    """Keep an origin's paths, modes and contents in one file that is quick to read from."""
    with ZipFile(target, "w") as archive:
        for path, mode, data in files:
            member = ZipInfo(path)
            member.external_attr = mode << 16
            archive.writestr(member, data)


class Conflict(NamedTuple):
    """Why some files can't be together in one tree. The cause starts with the path at fault."""

    cause: str
    remedy: str


class Snapshot:
    """A task's files before any patch. Those of the origin's `archive` are read on demand."""

    def __init__(self, archive: Path | None, base: Files) -> None:
        self.archive = archive
        self.base = base
        self._origin: ZipFile | None = None
        self._origin_paths: frozenset[str] = frozenset()
        if archive:
            self._origin, self._origin_paths = _open_archive(archive)
        if conflict := self.conflict(base):
            raise TaskError(f"base/{conflict.cause}", conflict.remedy)

    @property
    def paths(self) -> set[str]:
        return {*self._origin_paths, *self.base}

    def get(self, path: str) -> File | None:
        if path in self.base:
            return self.base[path]
        if self._origin and path in self._origin_paths:
            return read_member(self._origin, path)
        return None

    def files(self) -> dict[str, File]:
        """All its files, sorted by path. This reads the whole origin."""
        return {path: file for path in sorted(self.paths) if (file := self.get(path))}

    def conflict(self, changes: Files) -> Conflict | None:
        """Why the snapshot with `changes` would be no tree that we can write, if it wouldn't."""
        written = {path for path, file in changes.items() if file}
        untouched = self.paths - changes.keys()
        paths = untouched | written
        if clashes := folders_of(paths) & paths:
            cause = f"{min(clashes)} would be both a folder and a file or link"
            return Conflict(cause, "Rename one of them.")
        if any(file and file.is_link for file in changes.values()):
            # One new link can change where the others lead.
            old_links = [path for path in untouched if self._may_be_link(path)]
            link = self._first_link_out(sorted(old_links) + sorted(written), changes)
            if link is not None:
                return Conflict(f"{link} is a link that leads out of the tree", "Remove it.")
        return None

    def _first_link_out(self, paths: list[str], changes: Files) -> str | None:
        """The first of `paths` that is a link out of the tree, once `changes` are made."""

        def link_target(path: str) -> str | None:
            file = changes[path] if path in changes else self.get(path)
            return os.fsdecode(file.data) if file and file.is_link else None

        for path in paths:
            if link_target(path) is not None and leads_out(path, link_target):
                return path
        return None

    def _may_be_link(self, path: str) -> bool:
        """False for the origin's plain files, which saves reading them."""
        if self._origin and path not in self.base:
            return stat.S_ISLNK(self._origin.getinfo(path).external_attr >> 16)
        return True
