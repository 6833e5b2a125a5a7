"""What a task's tests need around them, as far as their text and their script show."""

import re
import sys
from dataclasses import dataclass
from pathlib import PurePosixPath

from swe_tasks.harness.policy.invocations import TEST_FILE
from swe_tasks.profiles.profile import Profile
from swe_tasks.task.patch import Patch
from swe_tasks.task.snapshot import Snapshot

_IMPORT = re.compile(r"^[ \t]*(?:from +(\w*)[\w.]* +import |import +(\w+)[\w., ]*(?:#|$))", re.M)
_DYNAMIC_IMPORT = re.compile(
    r"\b(exec_module|import_module|importorskip|find_spec|runpy)\b|__import__\("
)
_PYTHON_FILE = re.compile(r"(?<![\w$.-])\w[\w./-]*\.py\b")
_SHELL_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)


@dataclass(frozen=True)
class Needs:
    """What the tests import and run."""

    requires: list[str]  # the packages of other projects
    absent: list[str]  # test files and modules that neither the snapshot nor a package supplies
    runs_project: bool  # False where tests only take pieces of its source, and run those


def needs_of(tests: Patch, script: str, snapshot: Snapshot, profile: Profile) -> Needs:
    """What the files need that the test patch touches, or that the script names."""
    python_files = {path for path in {*snapshot.paths, *tests.paths} if path.endswith(".py")}
    test_files = python_files.intersection(tests.paths)
    absent_files = []
    for name in named_test_files(script):
        # After a `cd`, a name is only the end of a path.
        paths = [path for path in python_files if f"/{path}".endswith(f"/{name}")]
        test_files.update(paths)
        if not paths:
            absent_files.append(name)

    pieces = []
    for path in test_files:
        pieces += _source_pieces(path, tests, snapshot)
    source = "\n".join(pieces)
    modules = _imported_modules(source) - {*sys.stdlib_module_names, "pytest"}
    packages = profile.test_packages
    project_modules = modules - packages.keys()
    absent_modules = project_modules - _supplied_modules(tests) - {profile.project.preload, ""}
    # With no source to read, nothing shows that the tests do without the project.
    runs_project = bool(project_modules or _DYNAMIC_IMPORT.search(source) or not source)
    return Needs(
        requires=sorted(packages[module] for module in modules & packages.keys()),
        absent=absent_files + sorted(absent_modules),
        runs_project=runs_project,
    )


def named_test_files(script: str) -> list[str]:
    """The test files that the script's commands name, each once and as it is spelled there."""
    commands = _SHELL_COMMENT.sub("", script)
    names = dict.fromkeys(_PYTHON_FILE.findall(commands))
    return [name for name in names if TEST_FILE.fullmatch(PurePosixPath(name).name)]


def _source_pieces(path: str, tests: Patch, snapshot: Snapshot) -> list[str]:
    """The file's text and its hunks, which serve also where the patch does not apply."""
    pieces = []
    file = snapshot.get(path)
    if file:
        pieces.append(file.data)
    for section in tests.sections:
        if section.path == path:
            pieces += [b"".join(hunk.side(b"+")) for hunk in section.hunks]
    return [piece.decode(errors="replace").replace("\r", "") for piece in pieces]


def _imported_modules(source: str) -> set[str]:
    """The top-level modules that `source` imports. A relative import gives the empty name."""
    return {after_from or after_import for after_from, after_import in _IMPORT.findall(source)}


def _supplied_modules(tests: Patch) -> set[str]:
    """The names by which the test patch's own files and folders may be imported."""
    names = set()
    for path in tests.paths:
        names.update(path.removesuffix(".py").split("/"))
    return names
