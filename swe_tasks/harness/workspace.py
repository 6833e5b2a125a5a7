"""The folder in which a phase builds and runs.

    run/tree     the snapshot with its patches
    run/site     the runtime's site-packages
    run/view     the wheel's packages, with changed files in place of their own
    run/venv     a Python that ties these together (see boot.py)
    run/graft    the compiled C++

All of `run` is put back before each repeat.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

from .job import File
from .mirror import Link, Mirror, State, copies, lay, remove
from .programs import programs
from .protect import OWN_CONFIGURATION, is_configuration
from .sources import Sources

_INHERITED = ("LD_LIBRARY_PATH", "CUDA_", "NVIDIA_", "XPU_", "OPENBLAS_CORETYPE")


def shorten(text: str, root: Path) -> str:
    """`text` with paths as a task's author knows them, the same in every sandbox."""
    return re.sub(rf"{re.escape(str(root))}/(tree|view|site)(/|\b)", "", text)


class Workspace:
    def __init__(self, folder: Path, shared_scratch: tuple[Path, ...] = ()) -> None:
        self.folder = folder
        self.installed = Path(sysconfig.get_path("purelib"))
        self.root = folder / "run"
        self.tree = self.root / "tree"
        self.site = self.root / "site"
        self.shims = self.root / "shims"
        self.python = self.root / "venv/bin/python"
        self.base_configuration = self.root / "configuration"
        self.basetemp = folder / "pytest"
        self.mirror = Mirror(self.root)
        self._shared_scratch = shared_scratch
        self._programs = programs(folder, self.python)

    def describe(self, sources: Sources) -> State:
        """What `run` holds for a job, short of any graft."""
        job = sources.job
        # The empty pytest.ini stops pytest's search for configuration above the tree.
        state: State = {"home": None, "tmp": None, "pytest.ini": File.of("[pytest]\n")}
        if job.private:
            state.update(copies(str(self.installed), "site"))
        else:
            state["site"] = Link(str(self.installed))
        state.update(self._programs)
        tree = {**sources.tree("tree", self.installed), **self._view(sources)}
        for path, entry in tree.items():
            if isinstance(entry, Link):
                entry = Link(entry.target.replace(str(self.installed), str(self.site), 1))
            state[path] = entry
        # Just enough of a repository for `git rev-parse --show-toplevel`.
        state.update({"tree/.git/objects": None, "tree/.git/refs": None})
        state["tree/.git/HEAD"] = File.of("ref: refs/heads/main\n")
        for path in self.changed_configuration(sources):
            if original := sources.snapshot(path):
                state[f"configuration/{path}"] = original
        return state

    @staticmethod
    def changed_configuration(sources: Sources) -> list[str]:
        changes = sources.changes if sources.job.phase == "fixed" else {}
        return [path for path in changes if is_configuration(path, sources.job.script)]

    def reset(self, state: State) -> None:
        self.mirror.sync(state)
        remove(self.basetemp)
        for scratch in self._shared_scratch:
            for leftover in scratch.iterdir():
                remove(leftover)

    @contextlib.contextmanager
    def keeping(self, paths: Iterable[str]) -> Iterator[None]:
        """Undo what the block does to the test files at `paths`, and to pytest's set-up of them."""
        files = [self.tree / path for path in paths]
        folders = {f for file in files for f in file.parents if f.is_relative_to(self.tree)}
        steering = [
            folder / name for folder in folders for name in ("conftest.py", *OWN_CONFIGURATION)
        ]
        kept = {file: file.read_bytes() for file in (*files, *steering) if os.path.isfile(file)}
        try:
            yield
        finally:
            for file in steering:
                if file not in kept and os.path.isfile(file):
                    file.unlink()
            for file, data in kept.items():
                if os.path.isfile(file) and file.read_bytes() != data:
                    file.unlink()
                    file.write_bytes(data)

    def variables(self, sources: Sources, repeat: int) -> dict[str, str]:
        """The whole environment of a build or a test. The caller's own has no effect."""
        folders = [self.python.parent, Path(sys.prefix, "bin"), os.environ["PATH"]]
        return {
            **{name: value for name, value in os.environ.items() if name.startswith(_INHERITED)},
            "PATH": os.pathsep.join(map(str, folders)),
            "HOME": str(self.root / "home"),
            "TMPDIR": str(self.root / "tmp"),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "GIT_CONFIG_NOSYSTEM": "1",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUNBUFFERED": "1",
            "PYTHONHASHSEED": str(repeat),
            "PYTHONPATH": os.pathsep.join(self.import_roots(sources)),
        }

    def shorten(self, text: str) -> str:
        return shorten(text, self.root)

    def import_roots(self, sources: Sources) -> list[str]:
        return [str(self.tree / root) for root in sources.import_roots]

    def _view(self, sources: Sources) -> State:
        state: State = {"view": None}
        for package in {place.split("/")[0] for place in sources.job.recipe.layout.values()}:
            state[f"view/{package}"] = Link(f"{self.installed}/{package}")
        if not sources.job.bare:
            for path, file in sources.over_wheel(sources.job.phase).items():
                place = sources.installed_path(path)
                if place and not sources.needs_building(path) and file != sources.installed(path):
                    lay(state, f"view/{place}", file)
        for name in sources.deleted_twins:
            message = f"the patch deletes {name}, and an installed release may not stand in for it"
            state[f"view/{name}.py"] = File.of(f"raise ImportError({message!r})\n")
        return state
