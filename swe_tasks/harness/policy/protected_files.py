"""Which files a solution or a model's patch has no say over."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from ..contract.files import File
from ..portable.layout import OWN_CONFIGURATION, pytest_sections
from ..portable.layout import SHARED_CONFIGURATION as SHARED_CONFIGURATION
from .invocations import TEST_FILE

TEST_FOLDERS = frozenset({"test", "tests"})

_NAMES = re.compile(
    "|".join([r"conftest\.py|(site|user)customize\.py|.*\.pyc", *map(re.escape, OWN_CONFIGURATION)])
)
_DEFINITION = re.compile(rb"^(def |class |from .* import |\w+ *=)", re.MULTILINE)
_FOLDERS = re.compile(r"__pycache__|(site|user)customize|.*\.(dist|egg)-info", re.IGNORECASE)


def is_protected(
    path: str, test_files: Collection[str], source_paths: Collection[str] = ()
) -> bool:
    """Whether only the test patch may change `path`."""
    *folders, name = path.split("/")
    return (
        path in test_files
        or _is_in_test_folder(path, source_paths)
        or bool(_NAMES.fullmatch(name))
        or any(map(_FOLDERS.fullmatch, folders))
        or any(file.startswith(f"{path}/") or path.startswith(f"{file}/") for file in test_files)
        or any(_hides(path, file) for file in test_files)
    )


def is_source(path: str, source_paths: Collection[str]) -> bool:
    """Whether the task declares `path`, or a folder above it, to be source."""
    return any(PurePosixPath(path).is_relative_to(source) for source in source_paths)


def _is_in_test_folder(path: str, source_paths: Collection[str]) -> bool:
    """A source path excuses only its own folders, so the tests inside it are still tests."""
    excused = 0
    for source in source_paths:
        if PurePosixPath(path).is_relative_to(source):
            excused = max(excused, len(PurePosixPath(source).parts))
    folders = path.split("/")[:-1]
    return not TEST_FOLDERS.isdisjoint(folders[excused:])


def _hides(path: str, file: str) -> bool:
    """Python prefers a package or a compiled module to a source file of the same name."""
    stem = file.removesuffix(".py")
    is_compiled = path.startswith(f"{stem}.") and path.endswith(".so")
    return stem != file and (is_compiled or path == f"{stem}/__init__.py")


def is_helper(name: str, test_modules: dict[str, bytes]) -> bool:
    """Whether the tests import code of their own as `name`, such as by adding to `sys.path`."""
    word = re.escape(name)
    statement = re.compile(rb"(?m)^[ \t]*(from|import( .*,)?) *%s\b" % os.fsencode(word))
    adds_paths = any(b"sys.path" in text for text in test_modules.values())
    for path, text in test_modules.items():
        file = os.path.basename(path)
        place = re.match(rf"((?:.*/)?tests?/(?:.*/)?){word}(/|\.py$)", path)
        if not place or TEST_FILE.fullmatch(file) or _NAMES.fullmatch(file):
            continue
        is_importable = adds_paths or f"{place[1]}__init__.py" not in test_modules
        if is_importable and _DEFINITION.search(text):
            return any(map(statement.search, test_modules.values()))
    return False


def is_test_hook_file(path: str, source_folders: Collection[str]) -> bool:
    """Whether a build's output at `path` would be read in place of, or ahead of, the tests."""
    folder, _, name = path.rpartition("/")
    return folder.removesuffix("/__pycache__") in source_folders and bool(_NAMES.fullmatch(name))


def is_configuration(path: str, script: str | None) -> bool:
    """Whether pytest may read `path`: by its name, or as the script gives it to `-c`."""
    name = path.rpartition("/")[2]
    is_given = name.endswith((".ini", ".cfg", ".toml")) and name in (script or "")
    return is_given or name in SHARED_CONFIGURATION


def pytest_section(file: File | None) -> list[bytes]:
    return pytest_sections(file.data if file else b"")


def imported_as(path: str, import_roots: Iterable[str]) -> set[str]:
    """The top-level modules that the file at `path` would define."""
    names = set()
    for root in import_roots:
        if PurePosixPath(path).is_relative_to(root):
            *package, name = PurePosixPath(path).relative_to(root).parts
            stem, _, suffix = name.partition(".")
            is_module = suffix == "py" or name.endswith(".so")
            if not package and (is_module or not suffix):  # no suffix: a link to a package
                names.add(stem)
            elif len(package) == 1 and is_module and stem == "__init__":
                names.add(package[0])
    return names
