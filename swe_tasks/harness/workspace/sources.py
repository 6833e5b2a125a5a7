"""A job's files: the snapshot, the patches over it, and where they stand in the wheel."""

from __future__ import annotations

import os
import pkgutil
import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from zipfile import ZipFile

from ..contract.files import File, Files, read_member
from ..contract.job import Job, Phase
from ..contract.paths import translate_path
from ..policy.protected_files import TEST_FOLDERS, imported_as, is_helper, is_protected, is_source
from ..portable.layout import PYTEST_INTERNALS
from .folders import TREE
from .runtime import runtime
from .tree_sync import Link, Packed, Patched, TreeSpec, put_entry


class Sources:
    """Looks up a job's files by repository path. `site` is the runtime's site-packages."""

    def __init__(self, job: Job, site: Path, origin: ZipFile | None) -> None:
        self.job = job
        self.site = site
        self.import_roots = [*job.project.import_paths, "."]
        self._origin = origin
        self._members = set(origin.namelist()) if origin else set()
        self._installed_files: dict[str, str] = {}  # a graft asks for each many times
        self._installed_modules = _modules_in(str(site))
        self._reserved_names = TEST_FOLDERS | _modules_in(str(runtime().standard_library))
        # The job's changes, without those that a patch has no say over.
        self.changes: Files = {
            path: file
            for path, file in job.changes.items()
            if not (self.is_protected(path) or self._hides_a_module(path))
        }

    @property
    def paths(self) -> set[str]:
        """The files of either phase, short of those that only the wheel holds."""
        return {*self._members, *self.job.base, *self.job.test_patch_files, *self.changes}

    def snapshot(self, path: str) -> File | None:
        """The file before any patch, if there is one."""
        if path in self.job.base:
            return self.job.base[path]
        if self._origin and path in self._members:
            return read_member(self._origin, path)
        if self.job.snapshot_is_runtime_wheel:
            return self.installed(path)
        return None

    def patches(self, phase: Phase) -> Files:
        """Every patched path, as it stands in `phase`."""
        if phase == "fixed":
            changed = self.changes
        else:
            changed = {path: self.snapshot(path) for path in self.changes}
        return {**changed, **self.job.test_patch_files}

    def is_protected(self, path: str) -> bool:
        """Whether only the test patch may change `path`."""
        return is_protected(path, self.job.protected, self.job.source_paths)

    def is_reserved(self, module: str) -> bool:
        """Whether the tests expect something other than the project's code under this name."""
        return module in self._reserved_names or module in ("sitecustomize", "usercustomize")

    def needs_building(self, path: str) -> bool:
        """Whether a change to `path` has no effect until it is built."""
        return bool(re.search(self.job.project.compiled, path))

    def changes_to_build(self) -> list[str]:
        """The changed files that need building, sorted."""
        return sorted(filter(self.needs_building, self.changes))

    def installed_path(self, path: str) -> str | None:
        """Where in site-packages the wheel would have `path`."""
        return translate_path(path, self.job.project.layout)

    def installed_file(self, path: str) -> str:
        """The absolute path of the wheel's own file for `path`, or "" if it has none."""
        if path not in self._installed_files:
            place = self.installed_path(path)
            file = f"{self.site}/{place}"
            self._installed_files[path] = file if place and os.path.isfile(file) else ""
        return self._installed_files[path]

    def is_installed(self, path: str) -> bool:
        return bool(self.installed_file(path))

    def installed(self, path: str) -> File | None:
        """The wheel's own file for `path`, if it has one."""
        if not self.is_installed(path):
            return None
        return File.of(Path(self.installed_file(path)).read_bytes())

    def deleted_but_installed(self) -> set[str]:
        """The modules that this phase deletes, and that an installed release would supply."""
        if self.job.phase != "fixed":
            return set()
        deleted: set[str] = set()
        written: set[str] = set()  # a module may become a package
        for path, file in self.changes.items():
            names = written if file else deleted
            names.update(imported_as(path, self.import_roots))
        return (deleted - written) & self._installed_modules

    def holds_pytest(self, more_roots: Iterable[str]) -> bool:
        """Whether a part of pytest is the project's own code. No patch has a say in the answer.

        `more_roots` are folders of the tree that a call imports from, besides `import_roots`.
        """
        if not set(PYTEST_INTERNALS).isdisjoint(self.job.project.layout.values()):
            return True
        roots = [*self.import_roots, *more_roots]
        return any(self._has_module(name, roots) for name in PYTEST_INTERNALS)

    def tree_spec(self) -> TreeSpec:
        """The tree of the job's phase. A wheel's own files are links into `site`."""
        spec: TreeSpec = {TREE: None}
        if self._origin:
            for member in self._members:
                spec[f"{TREE}/{member}"] = Packed(self._origin, member)
        elif self.job.snapshot_is_runtime_wheel:
            for path, place in self.job.project.layout.items():
                put_entry(spec, f"{TREE}/{path}", Link(f"{self.site}/{place}"))
        for path, file in self.job.base.items():
            put_entry(spec, f"{TREE}/{path}", file)
        for path, file in self.patches(self.job.phase).items():
            put_entry(spec, f"{TREE}/{path}", Patched(file) if file else None)
        return spec

    def _hides_a_module(self, path: str) -> bool:
        """Whether `path` is a new file that would be imported in place of what the tests expect."""
        names = imported_as(path, self.import_roots)
        if is_source(path, self.job.source_paths):
            names -= TEST_FOLDERS
        if not names or self.snapshot(path):
            return False
        return any(map(self._is_taken, names))

    def _is_taken(self, name: str) -> bool:
        """Whether the tests expect a module `name` that is not the project's own code."""
        if name in self._installed_modules and not self._has_own_version(name):
            return True
        return name in self._reserved_names or is_helper(name, self._test_modules)

    def _has_own_version(self, name: str) -> bool:
        """Whether the snapshot has a module that is imported in place of the installed `name`."""
        # The installed wheel may be the snapshot, and then a module beside it would hide it.
        return not self.job.project.layout and self._has_module(name, self.import_roots)

    def _has_module(self, name: str, roots: Iterable[str]) -> bool:
        """Whether the snapshot's source has the top-level module `name` in one of `roots`."""
        for root in roots:
            stem = os.path.normpath(f"{root}/{name}")
            for path in (f"{stem}.py", f"{stem}/__init__.py"):
                if self.snapshot(path) and not self.is_protected(path):
                    return True
        return False

    @cached_property
    def _test_modules(self) -> dict[str, bytes]:
        """The text of each protected module."""
        job = self.job
        texts = {}
        for path in {*self._members, *job.base, *job.test_patch_files}:
            if path.endswith(".py") and self.is_protected(path):
                file = job.test_patch_files.get(path, self.snapshot(path))
                if file:
                    texts[path] = file.data
        return texts


@cache
def _modules_in(folder: str) -> frozenset[str]:
    """The top-level modules in a folder of the runtime, which is the same for all jobs."""
    return frozenset(module.name for module in pkgutil.iter_modules([folder]))
