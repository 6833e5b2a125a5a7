"""The `install` build: the project's own backend builds a wheel, which is installed in place."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

from ...contract.files import File, Files
from ...contract.hashing import content_hash
from ...contract.report import JobFailedError
from ...policy.protected_files import imported_as, is_test_hook_file
from ...workspace.folders import TREE, VIEW
from ...workspace.tree_sync import TreeSpec, put_entry
from ..protocol import Build, BuildContext
from .backend import Backend
from .bytecode import compile_packages, source_of
from .history import empty_history
from .products import Products, entries, is_entry_points, products_of, with_plugins_of

_OWN_SOURCE = [file.read_text() for file in sorted(Path(__file__).parent.glob("*.py"))]
_PROSE = (".md", ".rst")


def create(context: BuildContext) -> Build:
    return InstallBuild(context)


class InstallBuild(Build):
    """Builds the snapshot once, and again for a patch that changes what a build is made from."""

    writes_in_tree = True

    def __init__(self, context: BuildContext) -> None:
        self._context = context
        self._sources = context.sources
        self._job = context.sources.job

    def prepare(self, spec: TreeSpec) -> TreeSpec:
        patched = {
            path: file
            for path, file in self._sources.patches(self._job.phase).items()
            if file != self._sources.snapshot(path)
        }
        try:
            base = self._products(self._without_patches(spec, patched), {})
        except JobFailedError:
            if self._job.phase == "base":
                raise
            base = Products({}, set())  # the patch may mend the build
        files = base.files
        if any(self._needs_building(path, base) for path in patched):
            files = self._products(spec, patched).files
            files = self._without_new_hooks(files, base)
        built = self._installed(spec, files)
        for place, data in base.bytecode.items():
            if source_of(place) in base.copied and source_of(place) not in patched:
                built[place] = File.of(data)
        return built

    def not_built(self) -> list[str]:
        return []

    def _installed(self, spec: TreeSpec, files: dict[str, bytes]) -> TreeSpec:
        built = dict(spec)
        folders = {path.rpartition("/")[0] for path in spec}
        for place, entry in entries(files, self._context.workspace.python).items():
            # The tests and the workspace's own programs stay as they are.
            if place in spec and not self._is_source(place):
                continue
            if not is_test_hook_file(place, folders):
                put_entry(built, place, entry)
        return built

    def _needs_building(self, path: str, base: Products) -> bool:
        """Whether a change to `path` may change what the build makes."""
        if self._sources.is_protected(path):
            return self._sources.needs_building(path)
        if path in base.copied or path.endswith(_PROSE):
            return False
        if path.endswith(".py") and not self._sources.snapshot(path):
            return f"{path.rpartition('/')[0]}/__init__.py" not in base.copied
        return True

    def _products(self, spec: TreeSpec, patched: Files) -> Products:
        """What building `spec` gives. It differs from the snapshot in the `patched` files."""
        job = self._job
        context = self._context
        roots = self._sources.import_roots
        inputs = [job.origin, job.base, patched, roots, job.tag, job.commits_since_tag]
        name = content_hash(".zip", _OWN_SOURCE, inputs)
        if stored := context.store.get(name):
            return Products.load(stored)
        context.store.progress("building the project")
        wheel, imported = Backend(context, spec).build_wheel()
        workspace = context.workspace
        try:
            wheel = wheel.rename(workspace.folder / wheel.name)
            workspace.reset(spec)
            products = products_of(wheel, workspace.tree, roots, imported)
        except (BadZipFile, FileNotFoundError, IndexError):
            raise JobFailedError("build-failed", "The project's build made no wheel.") from None
        wheel.unlink()
        if job.tag:
            environment = workspace.environment(self._sources, repeat=0)
            history = empty_history(workspace.folder / "history", job, environment)
            products.files.update({f"{TREE}/{path}": data for path, data in history.items()})
        if not patched:
            packages = set()
            for path in products.copied:
                packages |= imported_as(f"{path.rpartition('/')[0]}/__init__.py", roots)
            built = self._installed(spec, products.files)
            products = replace(products, bytecode=compile_packages(context, built, packages))
        products.save(workspace.folder / name)
        context.store.put(name, workspace.folder / name)
        return products

    def _without_patches(self, spec: TreeSpec, patched: Files) -> TreeSpec:
        unpatched = dict(spec)
        for path in patched:
            put_entry(unpatched, f"{TREE}/{path}", None)
        for path in patched:
            if file := self._sources.snapshot(path):
                put_entry(unpatched, f"{TREE}/{path}", file)
        return unpatched

    def _without_new_hooks(self, files: dict[str, bytes], base: Products) -> dict[str, bytes]:
        """A patch can change the build's rules. It gains no plugin and hides no module so."""
        plugins = b"".join(data for place, data in base.files.items() if is_entry_points(place))
        roots = [VIEW, *(f"{TREE}/{root}" for root in self._sources.import_roots)]
        kept = {}
        for place, data in files.items():
            if is_entry_points(place):
                kept[place] = with_plugins_of(plugins, data)
                continue
            hides_a_module = any(map(self._sources.is_reserved, imported_as(place, roots)))
            if place in base.files or not hides_a_module:
                kept[place] = data
        return kept

    def _is_source(self, place: str) -> bool:
        path = place.removeprefix(f"{TREE}/")
        return path != place and not self._sources.is_protected(path)
