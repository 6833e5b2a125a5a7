"""A job's files: the snapshot, the patches over it, and where they stand in the wheel."""

from __future__ import annotations

import os
import pkgutil
import re
import subprocess
import sysconfig
import tempfile
from functools import cached_property
from pathlib import Path
from zipfile import ZipFile

from .job import File, Files, Job, Phase
from .mirror import Link, Packed, Patched, State, lay, unpack
from .protect import TEST_FOLDERS, imported_as, is_helper, is_protected


def translate(path: str, folders: dict[str, str]) -> str | None:
    """`path` with its longest matching prefix in `folders` replaced."""
    for prefix in sorted(folders, key=len, reverse=True):
        if path == prefix or path.startswith(f"{prefix}/"):
            return folders[prefix] + path[len(prefix) :]
    return None


class Sources:
    def __init__(self, job: Job, site: Path, origin: ZipFile | None) -> None:
        self.job = job
        self.site = site
        self._origin = origin
        self.unmerged: list[str] = []  # known once the wheel's view has been made
        self.import_roots = [*job.recipe.import_paths, "."]
        self._installed_modules = _modules_in(str(site))
        standard = _modules_in(sysconfig.get_path("stdlib"))
        self._reserved = TEST_FOLDERS | self._installed_modules | standard
        self.changes: Files = {
            path: file
            for path, file in job.changes.items()
            if not (is_protected(path, job.protected) or self._hides_a_module(path))
        }

    def _hides_a_module(self, path: str) -> bool:
        names = imported_as(path, self.import_roots)
        is_new = bool(names) and not self.snapshot(path)
        return is_new and any(n in self._reserved or is_helper(n, self._tests) for n in names)

    @cached_property
    def _tests(self) -> dict[str, bytes]:
        """The text of each protected module."""
        job = self.job
        modules = (p for p in {*self._members, *job.base, *job.tests} if p.endswith(".py"))
        protected = (path for path in modules if is_protected(path, job.protected))
        files = {path: job.tests.get(path, self.snapshot(path)) for path in protected}
        return {path: file.data for path, file in files.items() if file}

    @property
    def deleted_twins(self) -> set[str]:
        """Deleted modules, in whose place an installed release would be imported."""
        changes = self.changes if self.job.phase == "fixed" else {}
        deleted = (imported_as(p, self.import_roots) for p, file in changes.items() if not file)
        return self._installed_modules & set().union(*deleted)

    @cached_property
    def _members(self) -> set[str]:
        return set(self._origin.namelist() if self._origin else ())

    @property
    def paths(self) -> set[str]:
        """The files of either phase, short of those that only the wheel holds."""
        return {*self._members, *self.job.base, *self.job.tests, *self.changes}

    def snapshot(self, path: str) -> File | None:
        if path in self.job.base:
            return self.job.base[path]
        if self._origin and path in self._members:
            return unpack(self._origin, path)
        return self.installed(path) if self.job.on_wheel else None

    def needs_building(self, path: str) -> bool:
        return bool(re.search(self.job.recipe.compiled, path))

    def installed_path(self, path: str) -> str | None:
        return translate(path, self.job.recipe.layout)

    def is_installed(self, path: str) -> bool:
        place = self.installed_path(path)
        return bool(place) and os.path.isfile(f"{self.site}/{place}")

    def installed(self, path: str) -> File | None:
        if not self.is_installed(path):
            return None
        return File.of(Path(f"{self.site}/{self.installed_path(path)}").read_bytes())

    def patches(self, phase: Phase) -> Files:
        """Every patched path, as it stands in `phase`."""
        before = {path: self.snapshot(path) for path in self.changes}
        return {**(self.changes if phase == "fixed" else before), **self.job.tests}

    def tree(self, folder: str, site: Path) -> State:
        """The tree of the job's phase. A wheel's own files are links into `site`."""
        state: State = {folder: None}
        if self._origin:
            state.update({f"{folder}/{m}": Packed(self._origin, m) for m in self._members})
        elif self.job.on_wheel:
            for path, place in self.job.recipe.layout.items():
                lay(state, f"{folder}/{path}", Link(f"{site}/{place}"))
        for path, file in self.job.base.items():
            lay(state, f"{folder}/{path}", file)
        for path, file in self.patches(self.job.phase).items():
            lay(state, f"{folder}/{path}", file and Patched(file))
        return state

    def over_wheel(self, phase: Phase) -> Files:
        """The files that take the place of the wheel's own in `phase`."""
        if self.job.on_wheel:
            return {**self.job.base, **self.patches(phase)}
        return {**{path: pair[phase] for path, pair in self._adapted.items()}, **self.job.tests}

    @cached_property
    def _adapted(self) -> dict[str, dict[Phase, File | None]]:
        """Both sides of each change, carried over to a wheel that is only near the snapshot."""
        adapted: dict[str, dict[Phase, File | None]] = {}
        for path, after in self.changes.items():
            before, theirs = self.snapshot(path), self.installed(path)
            if before and after and theirs and theirs.encoded != before.encoded:
                fixed = _merge(theirs, before, after)
                if fixed and fixed != theirs:
                    before, after = theirs, fixed
                elif fixed and (unfixed := _merge(theirs, after, before)):  # it has the fix
                    before, after = unfixed, theirs
                else:
                    self.unmerged.append(path)
            adapted[path] = {"base": before, "fixed": after}
        return adapted


def _modules_in(folder: str) -> set[str]:
    return {module.name for module in pkgutil.iter_modules([folder])}


def _merge(target: File, old: File, new: File) -> File | None:
    """`target` with the change from `old` to `new`, or None on a conflict."""
    with tempfile.TemporaryDirectory() as folder:
        for name, file in {"target": target, "old": old, "new": new}.items():
            Path(folder, name).write_bytes(file.data)
        command = ["git", "merge-file", "--stdout", "target", "old", "new"]
        merged = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return None if merged.returncode else File.of(merged.stdout)
