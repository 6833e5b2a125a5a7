"""Work out which sources are to be compiled for some changed files.

A unit is a source file that is compiled on its own. A header's users are the units that include it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from difflib import SequenceMatcher
from functools import cached_property

from ...contract.files import File
from ...contract.job import GraftConfig
from ...contract.limits import FEW_GRAFT_UNITS, MAX_GRAFT_UNITS
from ...workspace.sources import Sources
from .entry_points import EntryPoints
from .generated_units import declaration_of, is_generated
from .includes import Includes

_END_OF_DEFINITION = re.compile(r"^\}.*$", re.MULTILINE)
_INLINE_FUNCTION = re.compile(r"^(?:\w+ )*inline\s[^;{(]*?(\w+)\(", re.MULTILINE)


class GraftPlan:
    """The units that take the place of the wheel's, for the files `changed`.

    `includes` has those files as they are to run. `entered` are the entry points that the tests
    are known to call.
    """

    def __init__(
        self,
        sources: Sources,
        config: GraftConfig,
        includes: Includes,
        changed: Collection[str],
        *,
        entry_points: EntryPoints,
        entered: Collection[str],
    ) -> None:
        self._sources = sources
        self._config = config
        self._includes = includes
        self._entry_points = entry_points
        self._entered = entered
        self._all_units = {path for path in sources.paths if re.fullmatch(config.units, path)}
        self.units = self._all_units.intersection(changed)
        self.watched: set[str] = set()  # the entry points of the users that are left out
        self.inline_functions: set[str] = set()  # those of the headers that have changed
        if sources.job.snapshot_is_runtime_wheel:
            self.units = self._all_units  # all come from base/ or the patch
            self._all_units = set(includes.generated)
        for path in sorted(changed):
            if re.search(config.headers, path):
                self._add_users(path)
        self.watched.difference_update(entered)

    def _add_users(self, header: str) -> None:
        """Take in the users of `header` that may run, and watch the others."""
        levels = self._users_by_distance(header)
        users = [user for level in levels for user in level]
        functions = self._changed_inline_functions(header)
        self.inline_functions |= functions
        if len(users) <= FEW_GRAFT_UNITS:
            self.units.update(users)
            return
        # One user shows that the header compiles, and one holds each changed inline function.
        self.units.add(users[0])
        for name in functions:
            callers = [user for user in users if f"{name}(" in self._includes.text(user)]
            if callers:
                self.units.add(min(callers, key=lambda user: len(self._includes.text(user))))
        unwatchable = []
        wanted = []
        for user in users:
            names = self._entry_points.defined_in(self._declarations(user))
            if not names.isdisjoint(self._entered):
                wanted.append(user)
            elif not names and user in levels[0]:
                unwatchable.append(user)
            elif user not in self.units:
                self.watched |= names
        for user in [*wanted, *unwatchable]:
            if len(self.units) < MAX_GRAFT_UNITS:
                self.units.add(user)

    def _declarations(self, unit: str) -> str:
        """The text that names a unit's entry points."""
        return declaration_of(unit) if is_generated(unit) else self._includes.text(unit)

    def _users_by_distance(self, header: str) -> list[list[str]]:
        """The users that include `header` directly, then through one more file, and so on.

        Among equals, the one whose name is most like the header's comes first.
        """

        def likeness(user: str) -> float:
            return SequenceMatcher(None, os.path.basename(user), os.path.basename(header)).ratio()

        levels = []
        reached = {header}
        nearest = {header}
        while nearest:
            includers: set[str] = set()
            for path in nearest:
                includers.update(self._included_by.get(path, ()))
            nearest = includers - reached
            reached |= nearest
            users = sorted(filter(self._includes.exists, nearest & self._all_units))
            levels.append(sorted(users, key=likeness, reverse=True))
        return levels

    def _changed_inline_functions(self, header: str) -> set[str]:
        """The inline functions that `header` defines otherwise than the wheel or the snapshot.

        The wheel keeps one copy of such a function for all the callers that did not inline it.
        """
        now = set(_END_OF_DEFINITION.split(self._includes.text(header)))
        names: set[str] = set()
        for version in (self._sources.installed(header), self._sources.snapshot(header)):
            if version:
                for definition in now - _definitions(version):
                    names.update(_INLINE_FUNCTION.findall(definition))
        return names

    @cached_property
    def _included_by(self) -> dict[str, list[str]]:
        """The include graph, reversed. Made on demand, as it reads every unit."""
        included_by: dict[str, list[str]] = {}
        for path in self._includes.closure(*self._all_units):
            for header in self._includes.direct(path):
                included_by.setdefault(header, []).append(path)
        return included_by


def _definitions(header: File) -> set[str]:
    return set(_END_OF_DEFINITION.split(header.data.decode(errors="replace")))
