"""Compile and link the libraries of both phases, or find them in the store."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from ...contract.files import Files
from ...contract.hashing import content_hash
from ...contract.job import GraftConfig, Phase
from ...contract.report import JobFailedError
from ...system.clock import PatchClock
from ...system.store import Store
from ...workspace.sources import Sources
from ..overlay import Overlay
from .entry_points import EntryPoints
from .generated_units import generated_units
from .includes import Includes
from .objects import (
    CompiledUnit,
    Unit,
    check_kernels_defined,
    check_nothing_borrowed,
    check_nothing_lost,
    compile_units,
)
from .plan import GraftPlan
from .toolchain import Symbol, Toolchain, symbols, undefined_symbols
from .wheel_symbols import WheelSymbols

# These run as the library is loaded, so they don't show that a test has used a unit.
_STARTUP = re.compile(r"_GLOBAL__|_Z\d+__static_initialization")
_INCLUDES_PYTHON = re.compile(rb'#[ \t]*include[^\n]*\.py[">]')
_HARNESS = Path(__file__).parents[2]
_FEW_SOURCES = 3  # both phases of so many compile in less time than the headers precompile


@dataclass
class Libraries:
    """Both phases of one patch. The store keeps this as JSON, and each library by its name."""

    users: dict[str, list[str]]  # changed file -> the units that hold it
    libraries: dict[str, str] = field(default_factory=dict)  # by phase; none for one without units
    # phase -> unit -> where its functions are
    addresses: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    rewound: str = ""  # that of the rewound units, which lies between a phase's and the wheel
    watched: list[str] = field(default_factory=list)  # the entry points that have a tripwire
    tripwires: str = ""

    def needed_in(self, phase: Phase) -> list[str]:
        """The names of the libraries that a phase loads."""
        names = [self.libraries.get(phase, ""), self.rewound, self.tripwires]
        return [name for name in names if name]


class LibraryMaker:
    """Makes the `Libraries` of a job's patch."""

    def __init__(
        self,
        sources: Sources,
        overlay: Overlay,
        config: GraftConfig,
        store: Store,
        clock: PatchClock,
    ) -> None:
        self._sources = sources
        self._overlay = overlay
        self._config = config
        self._store = store
        self._toolchain = Toolchain(config, sources.site, store, clock)
        self._wheel = WheelSymbols(config, sources.site, store)
        self._entry_points = EntryPoints(config, self._wheel)

    def get(self, scratch: Path, entered: Collection[str] = ()) -> Libraries:
        """The libraries for tests that call the entry points `entered`.

        They are made only if the store lacks their record or one of this phase's.
        """
        name = self._record_name(entered)
        stored = self._stored(name)
        if stored:
            return stored
        libraries = self._make_quickest(entered)
        (scratch / name).write_text(json.dumps(asdict(libraries)))
        self._store.put(name, scratch / name)
        return libraries

    def warm_up(self) -> None:
        """Read the wheel's headers, and load the compiler with those that are precompiled."""
        generated = generated_units(self._sources, self._config, self._wheel, self._entry_points)
        Includes(self._sources, {}, generated).closure(*self._config.precompile, *generated)
        self._toolchain.warm_up()

    def pack_rewound(self, entered: Collection[str]) -> str:
        """Link the rewound units to stand in the wheel's library's place, and return the name."""
        includes = Includes(self._sources, self._overlay.without_patch())
        plan = self._plan(includes, self._sources.job.rewound, entered)
        units = self._units(plan.units, includes)
        if not units:
            return ""
        with ThreadPoolExecutor(self._sources.job.compile_jobs) as pool:
            objects = list(compile_units(units, self._toolchain, self._store, pool).values())
        paths = {path for unit in units for path in unit.inputs}
        exports = _exports(objects, plan.inline_functions)
        return self._toolchain.link_in_place([item.file for item in objects], exports, paths).name

    def _stored(self, record_name: str) -> Libraries | None:
        record = self._store.get(record_name)
        if not record:
            return None
        try:
            libraries = Libraries(**json.loads(record.read_text()))
        except ValueError:  # it is damaged
            return None
        if not all(map(self._store.get, libraries.needed_in(self._sources.job.phase))):
            return None
        return libraries

    def _record_name(self, entered: Collection[str] = ()) -> str:
        """A hash of all that the libraries depend on."""
        job = self._sources.job
        layers = [job.base, job.test_patch_files, self._sources.changes, job.rewound]
        native = [_without_python(layer) for layer in layers]
        if any(_includes_python(layer) for layer in native):
            native = layers
        planner = [_harness_hash(), job.project.layout, job.project.compiled, sorted(entered)]
        snapshot = [job.origin, job.snapshot_is_runtime_wheel]
        return content_hash(".json", self._toolchain.identity, planner, snapshot, native)

    def _make_quickest(self, entered: Collection[str]) -> Libraries:
        """A small first build does without precompiled headers, as it may well be the only one."""
        sources = self._sources
        paths = {*sources.job.base, *sources.changes}
        count = sum(bool(re.fullmatch(self._config.units, path)) for path in paths)
        is_small = count <= _FEW_SOURCES and not (sources.job.rewound or self._changes_a_header())
        if is_small and self._toolchain.claim_first_build():
            # A source may lean on those headers, and must get the result of any later build.
            with contextlib.suppress(JobFailedError):
                return self._make(entered, may_precompile=False)
        return self._make(entered, may_precompile=True)

    def _changes_a_header(self) -> bool:
        return any(re.search(self._config.headers, path) for path in self._sources.changes)

    def _make(self, entered: Collection[str], *, may_precompile: bool) -> Libraries:
        sources = self._sources
        generated: Files = {}
        if self._changes_a_header():
            generated = generated_units(sources, self._config, self._wheel, self._entry_points)
        base = Includes(sources, self._overlay.files("base"), generated)
        fixed = Includes(sources, self._overlay.files("fixed"), generated)
        unpatched = Includes(sources, self._overlay.without_patch())
        plan = self._plan(fixed, sources.changes_to_build(), entered)
        rewound_plan = self._plan(unpatched, sources.job.rewound, entered)
        with ThreadPoolExecutor(sources.job.compile_jobs) as pool:
            plan.units -= self._unusable(self._units(plan.units & generated.keys(), base), pool)
            unit_lists = [
                self._units(rewound_plan.units if sources.job.rewound else (), unpatched),
                self._units(plan.units, base, may_precompile=may_precompile),
                self._units(plan.units, fixed, may_precompile=may_precompile),
            ]
            all_units = [unit for units in unit_lists for unit in units]
            compiled = compile_units(
                all_units, self._toolchain, self._store, pool, sources.job.idle_cores
            )
            rewound, before, after = (
                [compiled[unit.object_name] for unit in units] for units in unit_lists
            )
            check_nothing_lost(before, after, self._config.must_keep)
            check_kernels_defined(before, after)

            libraries = Libraries(users=self._users(plan.units, [base, fixed]))
            # Over a rewound wheel, the base phase is what a patch that changes nothing gets.
            lower = rewound if sources.job.rewound else before
            lower_inline = rewound_plan.inline_functions
            linking = [
                pool.submit(self._link, lower, lower_inline, over_rewound=False),
                pool.submit(self._link, after, plan.inline_functions, over_rewound=bool(rewound)),
            ]
            lower_name, upper_name = (future.result() for future in linking)
        if rewound:
            libraries.rewound = lower_name
            offered = symbols(self._path(lower_name), exported=True)
            check_nothing_borrowed(before, after, set(offered))
        self._add_phase(libraries, "base", lower_name, lower)
        self._add_phase(libraries, "fixed", upper_name or libraries.rewound, after)
        libraries.watched = sorted(plan.watched | rewound_plan.watched)
        if libraries.watched:
            source = self._entry_points.tripwire_source(libraries.watched)
            libraries.tripwires = self._toolchain.standalone_library(source).name
        return libraries

    def _plan(
        self, includes: Includes, changed: Collection[str], entered: Collection[str]
    ) -> GraftPlan:
        return GraftPlan(
            self._sources,
            self._config,
            includes,
            changed,
            entry_points=self._entry_points,
            entered=entered,
        )

    def _units(
        self, paths: Collection[str], includes: Includes, *, may_precompile: bool = True
    ) -> list[Unit]:
        """Those of the units at `paths` that exist among the files of `includes`."""
        units = []
        for path in sorted(filter(includes.exists, paths)):
            inputs = includes.inputs(path)
            # The precompiled headers are the wheel's, so they serve no phase that changes one.
            with_precompiled = may_precompile and not includes.changes_any(self._config.precompile)
            name = self._toolchain.object_name(path, inputs, with_precompiled=with_precompiled)
            units.append(Unit(path, inputs, with_precompiled, name))
        return units

    def _unusable(self, generated: list[Unit], pool: ThreadPoolExecutor) -> set[str]:
        """Those of the generated units that can't be compiled or loaded, even without the patch.

        Their headers lean on what only the project's own sources hold, which is no patch's fault.
        """
        stored = {unit.path: self._store.get(unit.object_name) for unit in generated}
        needs_headers = any(unit.with_precompiled and not stored[unit.path] for unit in generated)
        precompiled = self._toolchain.precompile() if needs_headers else None

        def is_unusable(unit: Unit) -> bool:
            headers = precompiled if unit.with_precompiled else None
            try:
                file = stored[unit.path] or self._toolchain.compile(unit.path, unit.inputs, headers)
            except JobFailedError:
                return True
            return self._wheel.hides(undefined_symbols(file))

        answers = pool.map(is_unusable, generated)
        return {unit.path for unit, answer in zip(generated, answers) if answer}

    def _users(self, units: Collection[str], phases: list[Includes]) -> dict[str, list[str]]:
        """For each changed file that the graft takes in, the units that hold it."""
        changed = set(self._sources.changes_to_build())
        users: dict[str, set[str]] = {}
        for includes in phases:
            for unit in filter(includes.exists, units):
                for path in changed & includes.closure(unit):
                    users.setdefault(path, set()).add(unit)
        return {path: sorted(holders) for path, holders in users.items()}

    def _link(self, objects: list[CompiledUnit], inline: set[str], *, over_rewound: bool) -> str:
        """Link `objects` unless the store has their library, and return its name, if any."""
        if not objects:
            return ""
        files = [compiled.file for compiled in objects]
        exports = _exports(objects, inline)
        name = self._toolchain.library_name(files, exports, over_rewound=over_rewound)
        if not self._store.get(name):
            self._toolchain.link(files, exports, over_rewound=over_rewound)
        return name

    def _add_phase(
        self, libraries: Libraries, phase: Phase, library: str, objects: list[CompiledUnit]
    ) -> None:
        if library:
            table = symbols(self._path(library))
            libraries.libraries[phase] = library
            libraries.addresses[phase] = {item.path: _addresses(item, table) for item in objects}

    def _path(self, name: str) -> Path:
        """Where the store has a file that has just been put there or taken from there."""
        return self._store.folder / name


def _exports(objects: list[CompiledUnit], inline_functions: set[str]) -> list[str]:
    """The symbols that take the place of the wheel's, besides those that the profile names."""
    names = "|".join(f"{len(name)}{name}" for name in inline_functions) or "(?!)"
    in_a_namespace = re.compile(rf"_ZN(\d+[a-z_]+)+({names})[EI]")
    exports: list[str] = []
    for compiled in objects:
        exports += compiled.strong_functions
        exports += filter(in_a_namespace.match, compiled.functions)
    return exports


@cache
def _harness_hash() -> str:
    """A hash of the harness's source, which holds the planner, its limit and all that it calls."""
    digest = hashlib.sha256()
    for file in sorted(_HARNESS.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _includes_python(files: Files) -> bool:
    """Whether one of `files` would have the compiler read a file that is named like Python."""
    return any(file and _INCLUDES_PYTHON.search(file.data) for file in files.values())


def _without_python(files: Files) -> Files:
    return {path: file for path, file in files.items() if not path.endswith(".py")}


def _addresses(compiled: CompiledUnit, library: dict[str, Symbol]) -> list[int]:
    """Where the functions of `compiled` are in its library."""
    return [
        library[name].address
        for name in compiled.functions
        if name in library and not _STARTUP.match(name)
    ]
