"""The `overlay` build: changed Python files take the place of the installed wheel's own."""

from __future__ import annotations

from dataclasses import dataclass

from ..contract.files import File, Files
from ..contract.job import Phase
from ..policy.merging import merge
from ..workspace.folders import VIEW
from ..workspace.sources import Sources
from ..workspace.tree_sync import Link, TreeSpec, put_entry
from .protocol import Build, BuildContext


def create(context: BuildContext) -> Build:
    return OverlayBuild(context)


class OverlayBuild(Build):
    """Fills the workspace's view with links to the wheel, and the changed files among them."""

    def __init__(self, context: BuildContext) -> None:
        self._sources = context.sources
        self._overlay = Overlay(context.sources)
        self._view = context.workspace.linked_through_site(_view(context.sources, self._overlay))

    def prepare(self, spec: TreeSpec) -> TreeSpec:
        # What `spec` has in the view wins: it keeps a deleted module from being imported.
        return {**self._view, **spec}

    def not_built(self) -> list[str]:
        return self._sources.changes_to_build()

    def unmerged(self) -> list[str]:
        return self._overlay.unmerged


class Overlay:
    """The files that take the place of the wheel's own, in either phase."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._changes: dict[str, _Change] = {}
        self.unmerged: list[str] = []  # changes for which the snapshot's own files have to serve
        if sources.job.snapshot_is_runtime_wheel:
            return
        # The wheel is only near the snapshot, so each change is carried over to its file.
        for path, after in sources.changes.items():
            change = _Change(sources.snapshot(path), after)
            merged = _merged_onto_wheel(change, sources.installed(path))
            if merged is None:
                self.unmerged.append(path)
            if path in sources.job.rewound:
                merged = _merged_onto_wheel(change, sources.job.rewound[path])
            self._changes[path] = merged or change

    def files(self, phase: Phase) -> Files:
        """The files of `phase`, by repository path."""
        job = self._sources.job
        if job.snapshot_is_runtime_wheel:
            return {**job.base, **self._sources.patches(phase)}
        changed = {path: change.file_in(phase) for path, change in self._changes.items()}
        if phase == "base":
            return {**changed, **self.without_patch()}
        return {**job.rewound, **changed, **job.test_patch_files}

    def without_patch(self) -> Files:
        """The files that run with a patch that changes nothing."""
        return {**self._sources.job.rewound, **self._sources.job.test_patch_files}


@dataclass(frozen=True)
class _Change:
    """A file before and after the patch. None stands for no file."""

    before: File | None
    after: File | None

    def file_in(self, phase: Phase) -> File | None:
        return self.after if phase == "fixed" else self.before


def _view(sources: Sources, overlay: Overlay) -> TreeSpec:
    """The wheel's packages as the job's phase has them."""
    job = sources.job
    packages = {place.split("/")[0] for place in job.project.layout.values()}
    view: TreeSpec = {f"{VIEW}/{name}": Link(f"{sources.site}/{name}") for name in packages}
    if job.unpatched_wheel:
        return view
    for path, file in overlay.files(job.phase).items():
        place = sources.installed_path(path)
        if place and not sources.needs_building(path) and file != sources.installed(path):
            put_entry(view, f"{VIEW}/{place}", file)
    return view


def _merged_onto_wheel(change: _Change, installed: File | None) -> _Change | None:
    """The same change made to the wheel's file `installed`, or None on a conflict."""
    before, after = change.before, change.after
    if not (before and after and installed) or installed.encoded == before.encoded:
        return change
    fixed = merge(installed, before, after)
    return _Change(installed, fixed) if fixed else None
