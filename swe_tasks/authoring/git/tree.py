"""A project's files, with the packages and the imports among them."""

import posixpath
from collections.abc import Callable, Collection
from functools import cache, cached_property
from pathlib import PurePosixPath

from swe_tasks.task.snapshot import Snapshot

from .imports import imports_of

_IMPORT_ROOTS = ("src", "lib", "python")
_PROJECT_FILES = ("pyproject.toml", "setup.py")


class Tree:
    """The files of a commit or a snapshot. Each is read when it is first needed."""

    def __init__(self, paths: Collection[str], read: Callable[[str], bytes]) -> None:
        self.paths = frozenset(paths)
        self.read = cache(read)

    @classmethod
    def of_snapshot(cls, snapshot: Snapshot) -> "Tree":
        def read(path: str) -> bytes:
            file = snapshot.get(path)
            return file.data if file else b""

        return cls(snapshot.paths, read)

    @cached_property
    def modules(self) -> list[str]:
        """Its Python files."""
        return sorted(path for path in self.paths if path.endswith(".py"))

    def is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self.paths

    def source_depth(self, path: str) -> int:
        """How many of the leading folders of `path` lead to code: 2 for src/stats/data/a.csv."""
        folders = path.split("/")[:-1]
        for depth, name in enumerate(folders):
            folder = "/".join(folders[: depth + 1])
            is_project = any(f"{folder}/{file}" in self.paths for file in _PROJECT_FILES)
            if not (self.is_package(folder) or is_project or name in _IMPORT_ROOTS):
                return depth
        return len(folders)

    def top_package(self, path: str) -> str | None:
        """The outermost package that holds `path`, if there is one."""
        for folder in reversed(PurePosixPath(path).parents[:-1]):
            if self.is_package(str(folder)):
                return str(folder)
        return None

    def dotted_name(self, path: str) -> str:
        """The shortest name by which a module or a folder is imported: `stats.io`, or `stats`."""
        top = self.top_package(path) or _without_suffix(path)
        start = len(top) - len(posixpath.basename(top))
        return _without_suffix(path)[start:].replace("/", ".")

    def importers(self, path: str, *, at_top_level: bool = False) -> list[str]:
        """The modules that import a module, or anything in a folder, from outside it."""
        target = _without_suffix(path)
        last = posixpath.basename(target)
        word = last.encode(errors="replace")
        found = []
        for module in self.modules:
            if module == path or module.startswith(f"{target}/") or word not in self.read(module):
                continue
            names = imports_of(module, self.read(module), at_top_level=at_top_level)
            if any(self._leads_to(name, target, module) for name in names if last in name):
                found.append(module)
        return found

    def _leads_to(self, name: str, target: str, importer: str) -> bool:
        """Whether importing `name` loads `target`. Any folder but a package may be on the path."""
        parts = target.split("/")
        for start in range(len(parts)):
            root = "/".join(parts[:start])
            if self.is_package(root) and root != posixpath.dirname(importer):
                continue
            if f"{name}.".startswith(".".join(parts[start:]) + "."):
                return True
        return False


def _without_suffix(path: str) -> str:
    return path.removesuffix("/__init__.py").removesuffix(".py")
