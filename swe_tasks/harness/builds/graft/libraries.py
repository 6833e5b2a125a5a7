"""Compile and link the libraries of both phases, or find them in the store."""

from __future__ import annotations

import hashlib
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from ...contract.files import Files
from ...contract.hashing import content_hash
from ...contract.job import GraftConfig, Phase
from ...contract.report import JobFailedError
from ...system.store import Store
from ...workspace.sources import Sources
from ..overlay import Overlay
from .plan import PHASES, GraftPlan, Inputs
from .toolchain import Symbol, Toolchain, demangle, symbols

# These run as the library is loaded, so they don't show that a test has used a unit.
_STARTUP = re.compile(r"_GLOBAL__|_Z\d+__static_initialization")
_INCLUDES_PYTHON = re.compile(rb'#[ \t]*include[^\n]*\.py[">]')
_HARNESS = Path(__file__).parents[2]


@dataclass(frozen=True)
class Libraries:
    """Both phases of one patch. The store keeps this as JSON."""

    users: dict[str, list[str]]  # changed file -> the units that hold it
    libraries: dict[str, str]  # phase -> name in the store; none for a phase without units
    addresses: dict[str, dict[str, list[int]]]  # phase -> unit -> where its functions are


@dataclass(frozen=True)
class _Unit:
    """A source file to compile, as one phase has it."""

    phase: Phase
    path: str
    inputs: Inputs
    with_precompiled: bool
    object_name: str  # the same in both phases if the inputs are


@dataclass(frozen=True)
class _Object:
    """A compiled unit."""

    unit: str
    file: Path
    functions: dict[str, Symbol]

    @property
    def strong_functions(self) -> list[str]:
        return [name for name, symbol in self.functions.items() if symbol.is_strong]


class LibraryMaker:
    """Makes the `Libraries` of a job's patch."""

    def __init__(
        self, sources: Sources, overlay: Overlay, config: GraftConfig, store: Store
    ) -> None:
        self._sources = sources
        self._overlay = overlay
        self._config = config
        self._store = store
        self._toolchain = Toolchain(config, sources.site, store)

    def get(self, scratch: Path) -> Libraries:
        """The libraries, which are made only if the store lacks their record or this phase's."""
        name = self._record_name()
        stored = self._stored(name)
        if stored:
            return stored
        libraries = self._make()
        (scratch / name).write_text(json.dumps(asdict(libraries)))
        self._store.put(name, scratch / name)
        return libraries

    def _stored(self, record_name: str) -> Libraries | None:
        record = self._store.get(record_name)
        if not record:
            return None
        try:
            libraries = Libraries(**json.loads(record.read_text()))
        except ValueError:  # it is damaged
            return None
        library = libraries.libraries.get(self._sources.job.phase)
        if library and not self._store.get(library):
            return None
        return libraries

    def _record_name(self) -> str:
        """A hash of all that the libraries depend on."""
        job = self._sources.job
        layers = [job.base, job.test_patch_files, self._sources.changes]
        native = [_without_python(layer) for layer in layers]
        if any(_includes_python(layer) for layer in native):
            native = layers
        planner = [_harness_hash(), job.project.layout, job.project.compiled]
        snapshot = [job.origin, job.snapshot_is_runtime_wheel]
        return content_hash(".json", self._toolchain.identity, planner, snapshot, native)

    def _make(self) -> Libraries:
        plan = GraftPlan(self._sources, self._overlay, self._config)
        units = self._units(plan)
        libraries = Libraries(users=plan.users(), libraries={}, addresses={})
        with ThreadPoolExecutor(self._sources.job.compile_jobs) as pool:
            files = self._compile(pool, units)
            tables = dict(zip(files, pool.map(symbols, files.values())))
            objects: dict[Phase, list[_Object]] = {phase: [] for phase in PHASES}
            for unit in units:
                name = unit.object_name
                objects[unit.phase].append(_Object(unit.path, files[name], tables[name]))
            self._check_nothing_lost(objects["base"], objects["fixed"])

            phases = [phase for phase in PHASES if objects[phase]]
            linked = pool.map(self._link, [objects[phase] for phase in phases])
            for phase, (name, table) in zip(phases, linked):
                libraries.libraries[phase] = name
                libraries.addresses[phase] = {
                    compiled.unit: _addresses(compiled, table) for compiled in objects[phase]
                }
        return libraries

    def _units(self, plan: GraftPlan) -> list[_Unit]:
        units = []
        for phase in PHASES:
            includes = plan.includes[phase]
            for path in plan.units(phase):
                inputs = includes.inputs(path)
                # The precompiled headers are the wheel's, so they serve no phase that changes one.
                with_precompiled = not includes.changes_any(self._config.precompile)
                name = self._toolchain.object_name(path, inputs, with_precompiled=with_precompiled)
                units.append(_Unit(phase, path, inputs, with_precompiled, name))
        return units

    def _compile(self, pool: ThreadPoolExecutor, units: list[_Unit]) -> dict[str, Path]:
        """The units' object files by name. Only those that the store lacks are compiled."""
        distinct = {unit.object_name: unit for unit in units}
        files: dict[str, Path] = {}
        missing: list[_Unit] = []
        for name, unit in distinct.items():
            stored = self._store.get(name)
            if stored:
                files[name] = stored
            else:
                missing.append(unit)

        headers: dict[Phase, Path] = {}
        for phase in {unit.phase for unit in missing if unit.with_precompiled}:
            headers[phase] = self._toolchain.precompile()

        compiling = {
            unit.object_name: pool.submit(
                self._toolchain.compile, unit.path, unit.inputs, headers.get(unit.phase)
            )
            for unit in missing
        }
        try:
            for name, future in compiling.items():
                files[name] = future.result()
        finally:
            for future in compiling.values():
                future.cancel()  # one error settles the build, so the rest need not be waited for
        return files

    def _check_nothing_lost(self, base: list[_Object], fixed: list[_Object]) -> None:
        """Fail the build if the patch removes a function that the project must keep.

        The wheel's copy would silently take its place, where a full build fails.
        """
        kept: set[str] = set()
        for compiled in fixed:
            kept.update(compiled.functions)
        for compiled in base:
            for name in compiled.strong_functions:
                if name not in kept and re.search(self._config.must_keep, name):
                    message = (
                        f"{compiled.unit}: the patch removes {demangle(name)}. Keep it, as only a "
                        "full build can show that nothing needs it."
                    )
                    raise JobFailedError("build-failed", message)

    def _link(self, objects: list[_Object]) -> tuple[str, dict[str, Symbol]]:
        """Link `objects` unless the store has their library. Return its name and its functions."""
        files = [compiled.file for compiled in objects]
        exports: list[str] = []
        for compiled in objects:
            exports += compiled.strong_functions
        name = self._toolchain.library_name(files, exports)
        library = self._store.get(name) or self._toolchain.link(files, exports)
        return name, symbols(library)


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


def _addresses(compiled: _Object, library: dict[str, Symbol]) -> list[int]:
    """Where the functions of `compiled` are in its library."""
    return [
        library[name].address
        for name in compiled.functions
        if name in library and not _STARTUP.match(name)
    ]
