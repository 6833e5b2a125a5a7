"""What a Python project declares that it and its tests need. None of its code is run."""

import ast
import configparser
import contextlib
import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ..task.snapshot import Snapshot

# Requirements by the name of their extra, group or file. The project's own have no name.
_Groups = defaultdict[str, list[str]]

_REQUIREMENTS_FILE = re.compile(r"(tests?/)?[\w.-]*requirements[\w.-]*(/[\w.-]+)?\.(txt|in)")
_IMPORT = re.compile(r"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)
# The harness brings pytest, and these check style or report, but no test needs them.
_TOOLS = re.compile(
    r"pytest|black|codecov|coverage|coveralls|flake8.*|isort|mypy|nox|pre-commit|pylint|pyright"
    r"|ruff|tox.*|types-.*"
)


def declared_requirements(snapshot: Snapshot) -> list[str]:
    """The project's own and its tests'. Of other groups, only what a test imports or plugs in."""
    groups: _Groups = defaultdict(list)
    own_names = set()
    for read in (_pyproject, _setup_cfg, _setup_py, _requirements_files, _tox):
        # A file that its own tool could not read declares nothing.
        with contextlib.suppress(ValueError, SyntaxError, TypeError, configparser.Error):
            own_names.add(canonicalize_name(read(snapshot, groups) or ""))
    imported = {
        canonicalize_name(module)
        for path in snapshot.paths
        if path.endswith(".py") and "test" in path
        for module in _IMPORT.findall(_text(snapshot, path))
    }
    found: dict[tuple[str, str], str] = {}
    for group in sorted(groups, key=lambda group: (group != "", "test" not in group, group)):
        for requirement in _parse(groups[group]):
            name = canonicalize_name(requirement.name)
            is_used = name.startswith("pytest-") or not imported.isdisjoint(
                {name, name.removeprefix("python-"), name.removeprefix("py")}
            )
            is_wanted = not group or (("test" in group or is_used) and not _TOOLS.fullmatch(name))
            if is_wanted and name not in own_names:
                found.setdefault((name, str(requirement.marker)), str(requirement))
    return sorted(found.values(), key=str.lower)


def source_folders(snapshot: Snapshot, changed: Collection[str] = ()) -> list[str]:
    """The folders besides the root from which the project's packages are imported."""
    paths = {*snapshot.paths, *changed}
    tops = {path.partition("/")[0] for path in paths if "/" in path and path.endswith(".py")}
    folders: list[str] = [top for top in ("src", "lib", "python") if top in tops]
    for path in changed:  # such as packages/core/src/core/io.py
        package = PurePosixPath(path).parent
        while package.name and f"{package}/__init__.py" in paths:
            package = package.parent
        if path.endswith(".py") and package.name and package != PurePosixPath(path).parent:
            is_namespace = any(package.is_relative_to(folder) for folder in folders)
            has_project = {f"{package}/pyproject.toml", f"{package}/setup.py"} & paths
            if not is_namespace and (has_project or package.name == "src"):
                folders.append(str(package))
    return [folder for folder in dict.fromkeys(folders) if f"{folder}/__init__.py" not in paths]


def _text(snapshot: Snapshot, path: str) -> str:
    file = snapshot.get(path)
    return file.data.decode("utf-8-sig", "replace") if file else ""


def _parse(lines: Iterable[object]) -> Iterable[Requirement]:
    for line in lines:
        with contextlib.suppress(InvalidRequirement):  # an option, a path, or a comment
            requirement = Requirement(re.split(r"\s#|\s--|\\", str(line))[0].strip())
            if not requirement.url:
                yield requirement


def _pyproject(snapshot: Snapshot, groups: _Groups) -> str | None:
    document = tomllib.loads(_text(snapshot, "pyproject.toml"))
    project, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
    groups[""] += project.get("dependencies", [])
    for table in (project.get("optional-dependencies", {}), document.get("dependency-groups", {})):
        for name, requirements in table.items():
            groups[name] += requirements
    groups[""] += _poetry(poetry.get("dependencies", {}))
    groups["dev"] += _poetry(poetry.get("dev-dependencies", {}))
    for name, group in poetry.get("group", {}).items():
        groups[name] += _poetry(group.get("dependencies", {}))
    return str(project.get("name") or poetry.get("name") or "")


def _poetry(table: dict[str, Any]) -> Iterable[str]:
    for name, wanted in table.items():
        options = wanted if isinstance(wanted, dict) else {"version": wanted}
        if name != "python" and "version" in options and not options.get("optional"):
            version = str(options["version"])
            if caret := re.fullmatch(r"\^((?:0\.)*)(\d+)[\d.]*", version):
                version = f">={version[1:]},<{caret[1]}{int(caret[2]) + 1}"
            yield name + version * bool(re.match(r"[<>=!]|~=", version))


def _ini(snapshot: Snapshot, path: str) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(_text(snapshot, path))
    return parser


def _setup_cfg(snapshot: Snapshot, groups: _Groups) -> str | None:
    parser = _ini(snapshot, "setup.cfg")
    groups[""] += parser.get("options", "install_requires", fallback="").splitlines()
    groups["test"] += parser.get("options", "tests_require", fallback="").splitlines()
    if parser.has_section("options.extras_require"):
        for name, lines in parser.items("options.extras_require"):
            groups[name] += lines.splitlines()
    return parser.get("metadata", "name", fallback=None)


def _setup_py(snapshot: Snapshot, groups: _Groups) -> str | None:
    values: dict[str, Any] = {}
    module = ast.parse(_text(snapshot, "setup.py"))
    for node in ast.walk(module):  # breadth first, so assignments come before the call
        with contextlib.suppress(ValueError, KeyError):
            match node:
                case ast.keyword(arg=str(key), value=ast.Name(id=variable)):
                    values[key] = values[variable]
                case ast.keyword(arg=str(key), value=value):
                    values[key] = ast.literal_eval(value)
                case ast.Assign(targets=[ast.Name(id=key)], value=value):
                    values[key] = ast.literal_eval(value)
    declared = {"": values.get("install_requires"), "tests": values.get("tests_require")}
    for group, lines in (dict(values.get("extras_require") or {}) | declared).items():
        groups[group] += lines.splitlines() if isinstance(lines, str) else lines or []
    return str(values.get("name", ""))


def _requirements_files(snapshot: Snapshot, groups: _Groups) -> str | None:
    declares_own = bool(list(_parse(groups[""])))
    for path in sorted(filter(_REQUIREMENTS_FILE.fullmatch, snapshot.paths)):
        is_own = path == "requirements.txt" and not declares_own
        groups["" if is_own else path] += _text(snapshot, path).splitlines()
    return None


def _tox(snapshot: Snapshot, groups: _Groups) -> str | None:
    groups["tox"] += _ini(snapshot, "tox.ini").get("testenv", "deps", fallback="").splitlines()
    return None
