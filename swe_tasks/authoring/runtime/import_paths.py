"""Find the folders from which a project's packages are imported."""

from collections.abc import Collection
from pathlib import PurePosixPath

from swe_tasks.task.snapshot import Snapshot

_USUAL_FOLDERS = ("src", "lib", "python")


def source_folders(snapshot: Snapshot, changed: Collection[str]) -> list[str]:
    """The folders besides the root to import from: the usual ones, and those of `changed` files."""
    paths = {*snapshot.paths, *changed}
    folders = [folder for folder in _USUAL_FOLDERS if _has_python_files(folder, paths)]
    for path in changed:
        folder = _folder_above_package(path, paths)
        # Inside a known folder, one without an __init__.py is a namespace package.
        if folder is None or any(folder.is_relative_to(known) for known in folders):
            continue
        has_project = f"{folder}/pyproject.toml" in paths or f"{folder}/setup.py" in paths
        if has_project or folder.name == "src":
            folders.append(str(folder))
    return [folder for folder in folders if not _is_package(folder, paths)]


def _folder_above_package(path: str, paths: set[str]) -> PurePosixPath | None:
    """The folder that holds a module's top package: `core/src` for core/src/core/io.py.

    None if that is the root, or if `path` is no module of a package.
    """
    folder = PurePosixPath(path).parent
    if not path.endswith(".py") or not _is_package(str(folder), paths):
        return None
    while folder.name and _is_package(str(folder), paths):
        folder = folder.parent
    return folder if folder.name else None


def _has_python_files(folder: str, paths: set[str]) -> bool:
    return any(path.startswith(f"{folder}/") and path.endswith(".py") for path in paths)


def _is_package(folder: str, paths: set[str]) -> bool:
    return f"{folder}/__init__.py" in paths
