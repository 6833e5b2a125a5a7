"""Work out which sources a patch affects, and all that each of them includes."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property

from ..job import File, GraftRecipe, Phase
from ..limits import MAX_GRAFT_UNITS
from ..sources import Sources

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)

# A unit's inputs: the files that the compiler can't take from the wheel, by repository path.
Inputs = dict[str, File]


class Includes:
    """The include graph of one phase. It ignores `#if`, so it errs towards seeing too much."""

    def __init__(self, sources: Sources, phase: Phase) -> None:
        self._sources = sources
        self._over_wheel = sources.over_wheel(phase)
        self._paths = sources.paths
        self._direct: dict[str, list[str]] = {}

    def exists(self, path: str) -> bool:
        if path in self._over_wheel:
            return self._over_wheel[path] is not None
        return path in self._paths or self._sources.is_installed(path)

    def own(self, path: str) -> File | None:
        """The file, unless the wheel's copy serves."""
        if path in self._over_wheel:
            # The wheel's copy of a deleted header must not be found in its place.
            return self._over_wheel[path] or File.of(f'#error "{path} has been deleted"\n')
        return None if self._sources.is_installed(path) else self._sources.snapshot(path)

    def direct(self, path: str) -> list[str]:
        if path not in self._direct:
            file = self.own(path) or self._sources.installed(path)
            names = [
                n.decode(errors="replace") for n in _INCLUDE.findall(file.data if file else b"")
            ]
            folder = posixpath.dirname(path)
            places = (posixpath.normpath(p) for name in names for p in (f"{folder}/{name}", name))
            self._direct[path] = [p for p in places if p in self._over_wheel or self.exists(p)]
        return self._direct[path]

    def closure(self, *roots: str) -> set[str]:
        reached, pending = set(roots), list(roots)
        while pending:
            new = set(self.direct(pending.pop())) - reached
            reached |= new
            pending += new
        return reached

    def inputs(self, unit: str) -> Inputs:
        return {path: file for path in sorted(self.closure(unit)) if (file := self.own(path))}

    def changes_any(self, headers: list[str]) -> bool:
        """Whether `headers`, or what they include, differ from the wheel's."""
        return not self.closure(*headers).isdisjoint(self._over_wheel)


class Plan:
    def __init__(self, sources: Sources, recipe: GraftRecipe) -> None:
        self._sources = sources
        self._recipe = recipe
        phases: tuple[Phase, ...] = ("base", "fixed")
        self.includes = {phase: Includes(sources, phase) for phase in phases}
        self._changed = set(filter(sources.needs_building, sources.changes))

    def units(self, phase: Phase) -> list[str]:
        return sorted(filter(self.includes[phase].exists, self._affected))

    def users(self) -> dict[str, list[str]]:
        """For each changed file that the graft takes in, the units that hold it."""
        users: dict[str, set[str]] = {}
        for phase, includes in self.includes.items():
            for unit in self.units(phase):
                for path in self._changed & includes.closure(unit):
                    users.setdefault(path, set()).add(unit)
        return {path: sorted(units) for path, units in users.items()}

    @cached_property
    def _affected(self) -> set[str]:
        candidates = {
            path for path in self._sources.paths if re.fullmatch(self._recipe.units, path)
        }
        if self._sources.job.on_wheel:
            return candidates  # all come from base/ or the patch, and stand in for the wheel's
        affected, fixed = candidates & self._changed, self.includes["fixed"]
        for header in sorted(self._changed - candidates):
            # Nearest users first: a header that most of the project includes has too many.
            reached, nearest = {header}, {header}
            while nearest and re.search(r"\.(h|hpp|inl)$", header):
                nearest = {user for path in nearest for user in self._included_by.get(path, ())}
                nearest -= reached
                reached |= nearest
                users = {unit for unit in nearest & candidates if fixed.exists(unit)}
                if len(affected | users) > MAX_GRAFT_UNITS:
                    break
                affected |= users
        return affected

    @cached_property
    def _included_by(self) -> dict[str, list[str]]:
        fixed, included_by = self.includes["fixed"], dict[str, list[str]]()
        units = (path for path in self._sources.paths if re.fullmatch(self._recipe.units, path))
        for path in fixed.closure(*units):
            for header in fixed.direct(path):
                included_by.setdefault(header, []).append(path)
        return included_by
