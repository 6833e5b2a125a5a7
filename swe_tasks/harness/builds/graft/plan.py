"""Work out which sources a patch affects, and all that each of them includes.

A unit is a source file that is compiled on its own.
"""

from __future__ import annotations

import posixpath
import re
from functools import cached_property

from ...contract.files import File, Files
from ...contract.job import GraftConfig, Phase
from ...contract.limits import MAX_GRAFT_UNITS
from ...workspace.sources import Sources
from ..overlay import Overlay

PHASES: tuple[Phase, ...] = ("base", "fixed")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)

# A unit's inputs: the files that the compiler can't take from the wheel, by repository path.
Inputs = dict[str, File]


class Includes:
    """The include graph of one phase. It ignores `#if`, so it errs towards seeing too much."""

    def __init__(self, sources: Sources, overlaid: Files) -> None:
        self._sources = sources
        self._overlaid = overlaid  # what takes the place of the wheel's files in this phase
        self._paths = sources.paths
        self._direct: dict[str, list[str]] = {}

    def exists(self, path: str) -> bool:
        if path in self._overlaid:
            return self._overlaid[path] is not None
        return path in self._paths or self._sources.is_installed(path)

    def direct(self, path: str) -> list[str]:
        """The files that the `#include` lines of `path` may name."""
        if path not in self._direct:
            self._direct[path] = self._read_includes(path)
        return self._direct[path]

    def closure(self, *roots: str) -> set[str]:
        """`roots`, and all that they include, directly or not."""
        reached = set(roots)
        pending = list(roots)
        while pending:
            new = set(self.direct(pending.pop())) - reached
            reached |= new
            pending += new
        return reached

    def inputs(self, unit: str) -> Inputs:
        files = {path: self._own(path) for path in sorted(self.closure(unit))}
        return {path: file for path, file in files.items() if file}

    def changes_any(self, headers: list[str]) -> bool:
        """Whether `headers`, or what they include, differ from the wheel's."""
        return not self.closure(*headers).isdisjoint(self._overlaid)

    def _own(self, path: str) -> File | None:
        """The file at `path`, or None if the wheel's copy serves."""
        if path in self._overlaid:
            # The wheel's copy of a deleted header must not be found in its place.
            return self._overlaid[path] or File.of(f'#error "{path} has been deleted"\n')
        if self._sources.is_installed(path):
            return None
        return self._sources.snapshot(path)

    def _read_includes(self, path: str) -> list[str]:
        file = self._own(path) or self._sources.installed(path)
        if not file:
            return []
        folder = posixpath.dirname(path)
        places = []
        for raw_name in _INCLUDE.findall(file.data):
            name = raw_name.decode(errors="replace")
            places += [posixpath.normpath(f"{folder}/{name}"), posixpath.normpath(name)]
        # A deleted file counts, as it must reach the compiler as an error.
        return [place for place in places if place in self._overlaid or self.exists(place)]


class GraftPlan:
    """The units that a patch affects."""

    def __init__(self, sources: Sources, overlay: Overlay, config: GraftConfig) -> None:
        self._sources = sources
        self._config = config
        self.includes = {phase: Includes(sources, overlay.files(phase)) for phase in PHASES}
        self._changed = set(sources.changes_to_build())
        self._all_units = {path for path in sources.paths if re.fullmatch(config.units, path)}
        self._affected = self._find_affected()

    def units(self, phase: Phase) -> list[str]:
        """The units to compile for `phase`."""
        return sorted(filter(self.includes[phase].exists, self._affected))

    def users(self) -> dict[str, list[str]]:
        """For each changed file that the graft takes in, the units that hold it."""
        users: dict[str, set[str]] = {}
        for phase, includes in self.includes.items():
            for unit in self.units(phase):
                for path in self._changed & includes.closure(unit):
                    users.setdefault(path, set()).add(unit)
        return {path: sorted(units) for path, units in users.items()}

    def _find_affected(self) -> set[str]:
        """The changed units, and those that include a changed header."""
        if self._sources.job.snapshot_is_runtime_wheel:
            return self._all_units  # all come from base/ or the patch, and replace the wheel's
        affected = self._all_units & self._changed
        for path in sorted(self._changed - self._all_units):
            if re.search(self._config.headers, path):
                affected = self._with_users_of(path, affected)
        return affected

    def _with_users_of(self, header: str, affected: set[str]) -> set[str]:
        """`affected`, and the units that include `header`, as far as the limit allows.

        The nearest come first: a header that most of the project includes has too many users.
        """
        reached = {header}
        nearest = {header}
        while nearest:
            includers: set[str] = set()
            for path in nearest:
                includers.update(self._included_by.get(path, ()))
            nearest = includers - reached
            reached |= nearest
            users = set(filter(self.includes["fixed"].exists, nearest & self._all_units))
            if len(affected | users) > MAX_GRAFT_UNITS:
                break
            affected = affected | users
        return affected

    @cached_property
    def _included_by(self) -> dict[str, list[str]]:
        """The fixed phase's include graph, reversed. Made on demand, as it reads every unit."""
        fixed = self.includes["fixed"]
        included_by: dict[str, list[str]] = {}
        for path in fixed.closure(*self._all_units):
            for header in fixed.direct(path):
                included_by.setdefault(header, []).append(path)
        return included_by
