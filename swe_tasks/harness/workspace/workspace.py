"""The folder in which a phase builds and runs. folders.py lists what it holds."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..contract.files import File
from ..contract.removal import remove_tree
from ..policy.inherited import inherited_variables
from ..policy.protected_files import is_configuration
from .folders import CONFIGURATION, HOME, ROOT, SHIMS, SITE, TMP, TREE, VENV, VIEW
from .runtime import runtime, runtime_path
from .sources import Sources
from .tree_sync import Link, TreeSpec, TreeSync, copies
from .venv import shims_spec, venv_spec

# Just enough of a repository for `git rev-parse --show-toplevel`.
_EMPTY_REPOSITORY: TreeSpec = {
    f"{TREE}/.git/objects": None,
    f"{TREE}/.git/refs": None,
    f"{TREE}/.git/HEAD": File.of("ref: refs/heads/main\n"),
}


class Workspace:
    """The files of one sandbox. All under `root` is put back before each repeat.

    `shared_scratch` are folders elsewhere that tests write to, which are emptied then too.
    """

    def __init__(self, folder: Path, shared_scratch: tuple[Path, ...] = ()) -> None:
        self.folder = folder
        self.installed = runtime().site_packages
        self.root = folder / ROOT
        self.tree = self.root / TREE
        self.site = self.root / SITE
        self.shims = self.root / SHIMS
        self.python = self.root / VENV / "bin/python"
        self.base_configuration = self.root / CONFIGURATION
        self.basetemp = folder / "pytest"
        self.rewritten_tests = folder / "rewritten"
        self.mirror = TreeSync(self.root)
        self._shared_scratch = shared_scratch
        self._programs = {**venv_spec(self.python), **shims_spec(folder, self.python)}

    def tree_spec(self, sources: Sources) -> TreeSpec:
        """What the root holds for a job, before its build adds anything."""
        # The empty pytest.ini stops pytest's search for configuration above the tree.
        spec: TreeSpec = {HOME: None, TMP: None, VIEW: None, "pytest.ini": File.of("[pytest]\n")}
        if sources.job.copy_site_packages:
            spec.update(copies(str(self.installed), SITE))
        else:
            spec[SITE] = Link(str(self.installed))
        spec.update(self._programs)
        spec.update(self.linked_through_site(sources.tree_spec()))
        spec.update(_EMPTY_REPOSITORY)
        for name in sources.deleted_but_installed():
            message = f"the patch deletes {name}, and an installed release may not stand in for it"
            spec[f"{VIEW}/{name}.py"] = File.of(f"raise ImportError({message!r})\n")
        for path in self.changed_configuration(sources):
            original = sources.snapshot(path)
            if original:
                spec[f"{CONFIGURATION}/{path}"] = original
        return spec

    def linked_through_site(self, spec: TreeSpec) -> TreeSpec:
        """`spec`, with its links to installed files led through `site`, which may be a copy."""
        relinked = dict(spec)
        for path, entry in spec.items():
            if isinstance(entry, Link):
                relinked[path] = Link(entry.target.replace(str(self.installed), str(self.site), 1))
        return relinked

    @staticmethod
    def changed_configuration(sources: Sources) -> list[str]:
        """The files that pytest may read its settings from, and that this phase changes."""
        if sources.job.phase != "fixed":
            return []
        return [path for path in sources.changes if is_configuration(path, sources.job.script)]

    def reset(self, spec: TreeSpec) -> None:
        """Make the root hold just `spec`, and clear away what earlier tests have left elsewhere."""
        self.mirror.sync(spec)
        remove_tree(self.basetemp)
        for scratch in self._shared_scratch:
            for leftover in scratch.iterdir():
                remove_tree(leftover)

    def capture(self, spec: TreeSpec) -> TreeSpec:
        """What the root holds now that a program has run in it. It was last reset to `spec`."""
        return self.mirror.capture(spec, keep=self.folder / "built")

    def environment(self, sources: Sources, repeat: int) -> dict[str, str]:
        """The whole environment of a build or a test. Little of the caller's own is in it."""
        folders = [self.python.parent, runtime_path()]
        return {
            **inherited_variables(),
            "PATH": os.pathsep.join(map(str, folders)),
            "HOME": str(self.root / HOME),
            "TMPDIR": str(self.root / TMP),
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
        """`text` with paths as a task's author knows them, the same in every sandbox."""
        if self.folder.name not in text:
            return text
        text = re.sub(rf"{re.escape(str(self.root))}/({TREE}|{VIEW}|{SITE})(/|\b)", "", text)
        text = text.replace(str(self.root / HOME), "~").replace(str(self.root / TMP), "$TMPDIR")
        return text.replace(str(self.folder), "$SANDBOX")

    def import_roots(self, sources: Sources) -> list[str]:
        """The folders of the tree that tests import from."""
        return [str(self.tree / root) for root in sources.import_roots]
