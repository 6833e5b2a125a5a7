"""The `graft` build: an overlay, with the changed C++ in a library that is loaded first.

plan.py works out what to compile, libraries.py makes both phases' libraries, and toolchain.py calls
the compiler. load.py loads the library, in each Python that imports the wheel's package.
"""

from __future__ import annotations

import re
from pathlib import Path

from ...contract.files import File
from ...contract.report import JobFailedError
from ...workspace.folders import BEFORE_IMPORT, BUILD
from ...workspace.tree_sync import Link, TreeSpec
from ..overlay import OverlayBuild
from ..protocol import Build, BuildContext
from .libraries import Libraries, LibraryMaker
from .toolchain import demangle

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
        self._folder = context.workspace.folder
        self._built: Libraries | None = None  # known once `prepare` has succeeded

    def prepare(self, spec: TreeSpec) -> TreeSpec:
        config = self._job.project.graft
        if config is None:
            raise JobFailedError(
                "bad-task",
                'task.toml: no profile tells how to graft onto this wheel. Use build = "command".',
            )
        maker = LibraryMaker(self._sources, self._overlay, config, self._store)
        self._built = maker.get(scratch=self._folder)
        return {**super().prepare(spec), **self._install()}

    def not_built(self) -> list[str]:
        changes = super().not_built()
        if self._built:
            return [path for path in changes if path not in self._built.users]
        # The graft has not compiled, so all that is known is which files it could have taken in.
        return [path for path in changes if not self._is_graftable(path)]

    def early_library(self) -> str:
        if not self._built:
            return ""
        return self._built.libraries.get(self._job.phase, "")

    def what_ran(self) -> dict[str, bool]:
        """For each changed file, whether the tests entered a function of a unit that holds it."""
        if not self._built:
            return {}
        users = self._built.users
        if not self.early_library():
            return dict.fromkeys(users, False)
        self._check_loaded()
        marks = self._marks.read_bytes()
        entered = set()
        for unit, addresses in self._built.addresses[self._job.phase].items():
            if any(marks[address] for address in addresses):
                entered.add(unit)
        return {path: not entered.isdisjoint(units) for path, units in users.items()}

    @property
    def _marks(self) -> Path:
        """A byte for each of the library's. A function sets its own as it is entered."""
        return self._folder / f"{self.early_library()}.marks"

    @property
    def _failure(self) -> Path:
        """Where load.py writes why the library could not be loaded."""
        return self._folder / "graft-failure"

    def _is_graftable(self, path: str) -> bool:
        config = self._job.project.graft
        if config is None:
            return False
        return bool(re.fullmatch(config.units, path) or re.search(config.headers, path))

    def _install(self) -> TreeSpec:
        """Clear the marks, and return what the workspace needs to load this phase's library."""
        if not self.early_library():
            return {}
        library = self._store.get(self.early_library())
        if not library:
            raise FileNotFoundError("a graft is missing from the cache. Run `swe-tasks clean`.")
        # In place, as a warm interpreter may still have the marks mapped.
        with self._marks.open("r+b" if self._marks.exists() else "wb") as marks:
            marks.write(bytes(library.stat().st_size))
        self._failure.unlink(missing_ok=True)
        return {
            BEFORE_IMPORT: _LOAD_SCRIPT,
            f"{BUILD}/graft.so": Link(str(library)),
            f"{BUILD}/marks": Link(str(self._marks)),
            f"{BUILD}/failure": Link(str(self._failure)),
        }

    def _check_loaded(self) -> None:
        """Raise if the library could not be loaded. Only a missing symbol is the patch's fault."""
        if not self._failure.exists():
            return
        why = self._failure.read_text().rpartition("graft.so: ")[2]
        if not why.startswith("undefined symbol"):
            raise OSError(f"the graft could not be loaded: {why}")
        raise JobFailedError("build-failed", f"the wheel can't link the graft: {demangle(why)}")
