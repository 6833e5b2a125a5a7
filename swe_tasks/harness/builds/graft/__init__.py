"""The `graft` build: an overlay, with the changed C++ in a library that is loaded first.

plan.py works out what to compile, objects.py compiles it, and libraries.py makes both phases'
libraries. toolchain.py calls the compiler for them. entry_points.py watches the code that is left
out, and generated_units.py writes sources for a wheel's headers. Both read wheel_symbols.py.
load.py loads the libraries, in each Python that imports the wheel's package.
"""

from __future__ import annotations

import json
from pathlib import Path

from ...contract.files import File
from ...contract.hashing import content_hash
from ...contract.report import JobFailedError
from ...workspace.folders import BEFORE_IMPORT, BUILD
from ...workspace.tree_sync import Link, TreeSpec
from ..overlay import OverlayBuild
from ..protocol import Build, BuildContext
from .libraries import Libraries, LibraryMaker
from .toolchain import REWOUND_LIBRARY, demangle

_LOAD_SCRIPT = File.of(Path(__file__).with_name("load.py").read_bytes())


def create(context: BuildContext) -> Build:
    if context.sources.job.unpatched_wheel:
        return OverlayBuild(context)  # nothing is to be compiled
    return GraftBuild(context)


class GraftBuild(OverlayBuild):
    """Adds this phase's library to the overlay, and watches which of its functions run."""

    def __init__(self, context: BuildContext) -> None:
        super().__init__(context)
        self._job = context.sources.job
        self._store = context.store
        self._clock = context.clock
        self._folder = context.workspace.folder
        self._built: Libraries | None = None  # known once `prepare` has succeeded
        job = self._job
        self._entered_name = content_hash(".json", job.origin, job.base, job.script, job.test_files)
        self._entered = set(job.entered)  # the watched entry points that the tests have called

    def prepare(self, spec: TreeSpec) -> TreeSpec:
        remembered = self._store.get(self._entered_name)
        if remembered:
            self._entered.update(json.loads(remembered.read_text()))
        self._built = self._maker().get(self._folder, self._entered)
        return {**super().prepare(spec), **self._install(self._built)}

    def not_built(self) -> list[str]:
        changes = super().not_built()
        if self._built:
            return [path for path in changes if path not in self._built.users]
        # The graft has not compiled, so all that is known is which files it could have taken in.
        config = self._job.project.graft
        return [path for path in changes if not (config and config.takes_in(path))]

    def warm_up(self) -> None:
        self._maker().warm_up()

    def early_library(self) -> str:
        if not self._built:
            return ""
        return " ".join(self._built.needed_in(self._job.phase))

    def may_widen(self) -> bool:
        return bool(self._built and self._built.watched)

    def widen(self) -> bool:
        if not (self._built and self._built.watched and self._job.phase in self._built.libraries):
            return False
        marks = self._marks(self._built.tripwires).read_bytes()
        tripped = {name for name, mark in zip(self._built.watched, marks) if mark}
        self._entered |= tripped
        return bool(tripped)

    def entered(self) -> list[str]:
        return sorted(self._entered)

    def remember_width(self) -> None:
        file = self._folder / self._entered_name
        file.write_text(json.dumps(self.entered()))
        self._store.put(self._entered_name, file)

    def pack_rewound(self) -> str:
        return self._maker().pack_rewound(self._entered)

    def what_ran(self) -> dict[str, bool]:
        """For each changed file, whether the tests entered a function of a unit that holds it."""
        if not self._built:
            return {}
        users = self._built.users
        library = self._built.libraries.get(self._job.phase)
        if not library:
            return dict.fromkeys(users, False)
        self._check_loaded()
        marks = self._marks(library).read_bytes()
        entered = set()
        for unit, addresses in self._built.addresses[self._job.phase].items():
            if any(marks[address] for address in addresses):
                entered.add(unit)
        return {path: not entered.isdisjoint(units) for path, units in users.items()}

    def _maker(self) -> LibraryMaker:
        config = self._job.project.graft
        if config is None:
            raise JobFailedError(
                "bad-task",
                'task.toml: no profile tells how to graft onto this wheel. Use build = "command".',
            )
        return LibraryMaker(self._sources, self._overlay, config, self._store, self._clock)

    def _marks(self, library: str) -> Path:
        """The file in which each function of a library sets a byte as it is entered."""
        return self._folder / f"{library}.marks"

    @property
    def _failure(self) -> Path:
        """Where load.py writes why the library could not be loaded."""
        return self._folder / "graft-failure"

    def _install(self, built: Libraries) -> TreeSpec:
        """Clear the marks, and return what the workspace needs to load this phase's libraries."""
        library = built.libraries.get(self._job.phase)
        if not library:
            return {}
        self._failure.unlink(missing_ok=True)
        file = self._stored(library)
        links = {
            "graft.so": file,
            "marks": self._cleared_marks(library, file.stat().st_size),
            "failure": self._failure,
        }
        if built.rewound:
            links[REWOUND_LIBRARY] = self._stored(built.rewound)
        if built.tripwires:
            links["tripwires.so"] = self._stored(built.tripwires)
            links["tripped"] = self._cleared_marks(built.tripwires, len(built.watched))
        spec: TreeSpec = {f"{BUILD}/{name}": Link(str(target)) for name, target in links.items()}
        return {BEFORE_IMPORT: _LOAD_SCRIPT, **spec}

    def _stored(self, library: str) -> Path:
        file = self._store.get(library)
        if not file:
            raise FileNotFoundError("a graft is missing from the cache. Run `swe-tasks clean`.")
        return file

    def _cleared_marks(self, library: str, size: int) -> Path:
        file = self._marks(library)
        # In place, as a warm interpreter may still have the marks mapped.
        with file.open("r+b" if file.exists() else "wb") as marks:
            marks.write(bytes(size))
        return file

    def _check_loaded(self) -> None:
        """Raise if the library could not be loaded. Only a missing symbol is the patch's fault."""
        if not self._failure.exists():
            return
        why = self._failure.read_text().rpartition(".so: ")[2]
        if not why.startswith("undefined symbol"):
            raise OSError(f"the graft could not be loaded: {why}")
        raise JobFailedError("build-failed", f"the wheel can't link the graft: {demangle(why)}")
