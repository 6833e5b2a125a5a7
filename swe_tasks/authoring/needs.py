"""What a task's tests need around them, as far as their text and their script show."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..harness.commands import TEST_FILE
from ..profiles.profile import Profile
from ..task.patch import Patch
from ..task.snapshot import Snapshot

_IMPORT = re.compile(r"^[ \t]*(?:from +(\w*)[\w.]* +import |import +(\w+)[\w., ]*(?:#|$))", re.M)
_LOADS = re.compile(r"\b(exec_module|import_module|importorskip|find_spec|runpy)\b|__import__\(")
_PYTHON_FILE = re.compile(r"(?<![\w$.-])\w[\w./-]*\.py\b")


@dataclass(frozen=True)
class Needs:
    requires: list[str]
    absent: list[str]  # test files and modules that neither the snapshot nor a package supplies
    runs_project: bool  # False where tests only take pieces of its source, and run those


def needs_of(tests: Patch, script: str, snapshot: Snapshot, profile: Profile) -> Needs:
    files = {path for path in {*snapshot.paths, *tests.paths} if path.endswith(".py")}
    commands = re.sub(r"(?m)^\s*#.*", "", script)
    named = {
        # After a `cd`, a name is only the end of a path.
        name: [path for path in files if f"/{path}".endswith(f"/{name}")]
        for name in _PYTHON_FILE.findall(commands)
        if TEST_FILE.fullmatch(PurePosixPath(name).name)
    }
    used = {*tests.paths, *(path for paths in named.values() for path in paths)} & files
    text = "\n".join(piece for path in used for piece in _pieces(path, tests, snapshot))
    modules = {before or after for before, after in _IMPORT.findall(text)}
    modules -= {*sys.stdlib_module_names, "pytest"}
    packages = profile.test_packages
    others = modules - packages.keys()
    supplied = {part for path in tests.paths for part in path.removesuffix(".py").split("/")}
    return Needs(
        requires=sorted(packages[module] for module in modules & packages.keys()),
        absent=[name for name, paths in named.items() if not paths]
        + sorted(others - supplied - {profile.recipe.preload, ""}),
        runs_project=bool(others or _LOADS.search(text) or not text),
    )


def _pieces(path: str, tests: Patch, snapshot: Snapshot) -> Iterator[str]:
    """The file and its hunks, which serve also where the patch does not apply."""
    pieces = [file.data] if (file := snapshot.get(path)) else []
    for section in tests.sections:
        if section.path == path:
            pieces += [b"".join(hunk.side(b"+")) for hunk in section.hunks]
    return (piece.decode(errors="replace").replace("\r", "") for piece in pieces)
