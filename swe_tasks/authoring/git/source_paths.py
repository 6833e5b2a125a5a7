"""Find the source that stands in a folder named `test` or `tests`, as django/test does."""

import posixpath
from collections.abc import Iterable

from swe_tasks.harness.policy.protected_files import TEST_FOLDERS, is_protected, is_source

from .kinds import DOCUMENT, PROJECT_FILE, TEST_FOLDER, TOOL, is_test_module
from .tree import Tree


def find_source_paths(tree: Tree, changed: Iterable[str]) -> list[str]:
    """The `source_paths` that a change to these files needs.

    Folders that it leaves alone stay protected, since the tests may rely on them.
    """
    found: list[str] = []
    is_source_by_folder: dict[str, bool] = {}
    for path in sorted(changed):
        folder = _test_folder_above(path)
        if not folder or is_source(path, found):
            continue
        if folder not in is_source_by_folder:
            is_source_by_folder[folder] = _is_source_folder(tree, folder)
        if is_source_by_folder[folder]:
            found.append(folder)
        elif _is_source_among_tests(tree, path):
            found.append(path)
    return found


def _test_folder_above(path: str) -> str | None:
    """The outermost folder above `path` that is named like tests."""
    folders = path.split("/")[:-1]
    for depth, name in enumerate(folders, 1):
        if name in TEST_FOLDERS:
            return "/".join(folders[:depth])
    return None


def _is_source_folder(tree: Tree, folder: str) -> bool:
    """Whether a folder holds no tests, and is imported as a part of the product."""
    for module in tree.modules:
        is_inside = module.startswith(f"{folder}/") and not is_protected(module, (), [folder])
        if is_inside and is_test_module(tree, module):
            return False
    importers = tree.importers(folder)
    if any(_is_product(tree, module) for module in importers):
        return True
    # A package may offer `test` to its users, and have no use for it itself.
    parent, name = posixpath.split(folder)
    return name == "test" and tree.is_package(parent) and bool(importers)


def _is_source_among_tests(tree: Tree, path: str) -> bool:
    """Whether the package around a module can't be loaded without it."""
    package = tree.top_package(path)
    if not path.endswith(".py") or path.endswith("/__init__.py") or is_test_module(tree, path):
        return False
    if not package or _test_folder_above(f"{package}/"):
        return False
    importers = tree.importers(path, at_top_level=True)
    return any(name.startswith(f"{package}/") and _is_product(tree, name) for name in importers)


def _is_product(tree: Tree, module: str) -> bool:
    """Whether a module is neither a test nor one of the project's tools."""
    if is_protected(module, ()) or is_test_module(tree, module):
        return False
    if TEST_FOLDER.match(module) or TOOL.match(module):
        return False
    return not (DOCUMENT.fullmatch(module) or PROJECT_FILE.fullmatch(module))
