"""Compile the C++ that a patch affects into a library that is loaded ahead of the wheel's own."""

from __future__ import annotations

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from ..job import GraftRecipe, Phase
from ..mirror import Link, State
from ..records import RefusedError
from ..sources import Sources
from ..store import Store, content_name
from .plan import Inputs, Plan
from .toolchain import Toolchain, demangle, symbols

_STARTUP = re.compile(r"_GLOBAL__|_Z\d+__static_initialization")


@dataclass(frozen=True)
class _Built:
    """Both phases of one patch."""

    users: dict[str, list[str]]  # changed file -> the units that hold it
    libraries: dict[str, str]  # phase -> name in the store
    addresses: dict[str, dict[str, list[int]]]  # phase -> unit -> where its functions are


class Graft:
    def __init__(self, sources: Sources, store: Store, folder: Path) -> None:
        job = sources.job
        if job.recipe.graft is None:
            raise RefusedError(
                "bad-task",
                'task.toml: no profile tells how to graft onto this wheel. Use build = "command".',
            )
        self._sources = sources
        self._store = store
        self._folder = folder
        self._recipe: GraftRecipe = job.recipe.graft
        self._toolchain = Toolchain(self._recipe, sources.site, store)
        native = [
            {path: file for path, file in layer.items() if not path.endswith(".py")}
            for layer in (job.base, job.tests, sources.changes)
        ]
        name = content_name(".json", self._toolchain.identity, job.origin, job.on_wheel, native)
        record = store.get(name)
        self._built = _Built(**json.loads(record.read_text())) if record else self._build(name)
        self.users = self._built.users
        self._library = self._built.libraries.get(job.phase, "")

    def install(self) -> State:
        """What the workspace needs to load this phase's library, if it has one."""
        if not self._library:
            return {}
        library = self._store.get(self._library)
        if not library:
            raise FileNotFoundError("a graft is missing from the cache. Run `swe-tasks clean`.")
        # In place, as a warm interpreter may still have the marks mapped.
        with self._marks.open("r+b" if self._marks.exists() else "wb") as marks:
            marks.write(bytes(library.stat().st_size))
        self._failure.unlink(missing_ok=True)
        places = {"graft.so": library, "marks": self._marks, "failure": self._failure}
        return {f"graft/{name}": Link(str(path)) for name, path in places.items()}

    def what_ran(self) -> dict[str, bool]:
        """For each changed file, whether the tests entered a function of a unit that holds it."""
        if not self._library:
            return dict.fromkeys(self.users, False)
        if self._failure.exists():
            why = self._failure.read_text().rpartition("graft.so: ")[2]
            if not why.startswith("undefined symbol"):
                raise OSError(f"the graft could not be loaded: {why}")
            raise RefusedError("build-failed", f"the wheel can't link the graft: {demangle(why)}")
        marks = self._marks.read_bytes()
        addresses = self._built.addresses[self._sources.job.phase]
        ran = {unit for unit, places in addresses.items() if any(marks[at] for at in places)}
        return {path: not ran.isdisjoint(units) for path, units in self.users.items()}

    @property
    def _marks(self) -> Path:
        return self._folder / f"{self._library}.marks"

    @property
    def _failure(self) -> Path:
        return self._folder / "graft-failure"

    def _build(self, name: str) -> _Built:
        plan = Plan(self._sources, self._recipe)
        inputs = {
            phase: {unit: includes.inputs(unit) for unit in plan.units(phase)}
            for phase, includes in plan.includes.items()
        }
        built = _Built(plan.users(), {}, {})
        with ThreadPoolExecutor(self._sources.job.workers) as pool:
            objects = self._compile(pool, plan, inputs)
            defined = dict(zip(objects, pool.map(_symbols_by_unit, objects.values())))
            self._check_nothing_lost(defined)
            phases = [phase for phase in objects if objects[phase]]
            list(pool.map(lambda phase: self._link(built, phase, objects, defined), phases))
        (self._folder / name).write_text(json.dumps(asdict(built)))
        self._store.put(name, self._folder / name)
        return built

    def _compile(
        self, pool: ThreadPoolExecutor, plan: Plan, inputs: dict[Phase, dict[str, Inputs]]
    ) -> dict[Phase, dict[str, Path]]:
        tools = self._toolchain
        wanted = {
            tools.object_name(unit, files): (phase, unit, files)
            for phase, units in inputs.items()
            for unit, files in units.items()
        }
        objects = {name: path for name in wanted if (path := self._store.get(name))}
        missing = {name: work for name, work in wanted.items() if name not in objects}
        # The precompiled headers are the wheel's, so they don't serve a phase that changes one.
        usable = {
            phase
            for phase, _, _ in missing.values()
            if not plan.includes[phase].changes_any(self._recipe.precompile)
        }
        headers = tools.precompile() if usable else None
        compiling = {
            name: pool.submit(tools.compile, unit, files, headers if phase in usable else None)
            for name, (phase, unit, files) in missing.items()
        }
        try:
            objects.update({name: future.result() for name, future in compiling.items()})
        finally:
            for future in compiling.values():
                future.cancel()  # one error settles the build, so the rest need not be waited for
        return {
            phase: {unit: objects[tools.object_name(unit, files)] for unit, files in units.items()}
            for phase, units in inputs.items()
        }

    def _check_nothing_lost(self, defined: dict[Phase, dict[str, dict[str, str]]]) -> None:
        """The wheel would silently stand in for what a patch deletes, where a full build fails."""
        kept = {name for names in defined["fixed"].values() for name in names}
        for unit, names in defined["base"].items():
            for name, kind in names.items():
                if kind == "T" and name not in kept and re.search(self._recipe.must_keep, name):
                    message = (
                        f"{unit}: the patch removes {demangle(name)}. Keep it, as only a full "
                        "build can show that nothing needs it."
                    )
                    raise RefusedError("build-failed", message)

    def _link(
        self,
        built: _Built,
        phase: Phase,
        objects: dict[Phase, dict[str, Path]],
        defined: dict[Phase, dict[str, dict[str, str]]],
    ) -> None:
        paths = list(objects[phase].values())
        name = content_name(".so", self._toolchain.identity, [path.name for path in paths])
        strong = [
            n for names in defined[phase].values() for n, kind in names.items() if kind == "T"
        ]
        table = symbols(self._store.get(name) or self._toolchain.link(name, paths, strong))
        built.libraries[phase] = name
        built.addresses[phase] = {
            unit: [table[n][1] for n in names if n in table and not _STARTUP.match(n)]
            for unit, names in defined[phase].items()
        }


def _symbols_by_unit(objects: dict[str, Path]) -> dict[str, dict[str, str]]:
    return {
        unit: {name: kind for name, (kind, _) in symbols(path).items()}
        for unit, path in objects.items()
    }
