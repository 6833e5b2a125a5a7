"""Read the requirements in a Python project's packaging files. None of its code is run."""

import ast
import configparser
import contextlib
import logging
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from swe_tasks.task.snapshot import Snapshot

logger = logging.getLogger(__name__)

MAIN_GROUP = ""  # what the project itself requires

_REQUIREMENTS_FILE = re.compile(r"(tests?/)?[\w.-]*requirements[\w.-]*(/[\w.-]+)?\.(txt|in)")
# A comment, an option such as --hash, or the line's continuation.
_AFTER_REQUIREMENT = re.compile(r"\s#|\s--|\\")
_POETRY_CARET = re.compile(r"\^(?P<zeros>(?:0\.)*)(?P<first_number>\d+)[\d.]*")
_COMPARISON = re.compile(r"[<>=!]|~=")


@dataclass
class Declarations:
    """What a project's packaging files say."""

    # The lines of each extra, dependency group or requirements file, by its name.
    groups: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    own_names: set[str] = field(default_factory=set)  # canonical

    def add_own_name(self, name: object) -> None:
        self.own_names.add(canonicalize_name(str(name)))

    def requirements(self, group: str) -> list[Requirement]:
        """A group's requirements that a package index can supply."""
        requirements = []
        for line in self.groups[group]:
            text = _AFTER_REQUIREMENT.split(str(line))[0].strip()  # TOML may hold a table here
            try:
                requirement = Requirement(text)
            except InvalidRequirement:
                continue  # an option, a path, or a comment
            if not requirement.url:
                requirements.append(requirement)
        return requirements


def read_declarations(snapshot: Snapshot) -> Declarations:
    """Read all of the project's packaging files. A malformed one counts up to its fault."""
    found = Declarations()
    readers = {
        "pyproject.toml": _read_pyproject,
        "setup.cfg": _read_setup_cfg,
        "setup.py": _read_setup_py,
        "tox.ini": _read_tox,
    }
    for path, read in readers.items():
        try:
            read(read_text(snapshot, path), found)
        except (ValueError, SyntaxError, TypeError, configparser.Error) as error:
            logger.info("the project's %s is malformed: %s", path, error)
            logger.debug("the fault in %s", path, exc_info=error)
    _read_requirements_files(snapshot, found)
    return found


def read_text(snapshot: Snapshot, path: str) -> str:
    """A file's text, which is empty if there is no such file."""
    file = snapshot.get(path)
    if not file:
        return ""
    return file.data.decode("utf-8-sig", "replace")


def _read_pyproject(text: str, found: Declarations) -> None:
    document = tomllib.loads(text)
    project = document.get("project", {})
    poetry = document.get("tool", {}).get("poetry", {})
    found.groups[MAIN_GROUP] += project.get("dependencies", [])
    for table in (project.get("optional-dependencies", {}), document.get("dependency-groups", {})):
        for name, lines in table.items():
            found.groups[name] += lines
    found.groups[MAIN_GROUP] += _poetry_lines(poetry.get("dependencies", {}))
    found.groups["dev"] += _poetry_lines(poetry.get("dev-dependencies", {}))
    for name, group in poetry.get("group", {}).items():
        found.groups[name] += _poetry_lines(group.get("dependencies", {}))
    found.add_own_name(project.get("name") or poetry.get("name") or "")


def _poetry_lines(table: dict[str, Any]) -> Iterable[str]:
    """One of Poetry's tables as requirements, without Python, paths, URLs and optional ones."""
    for name, wanted in table.items():
        options = wanted if isinstance(wanted, dict) else {"version": wanted}
        if name != "python" and "version" in options and not options.get("optional"):
            yield name + _poetry_specifier(str(options["version"]))


def _poetry_specifier(version: str) -> str:
    """Poetry's version as pip writes it. Only comparisons and `^` are kept."""
    caret = _POETRY_CARET.fullmatch(version)
    if caret:
        # The first number that isn't zero must stay: ^0.2.1 is below 0.3.
        upper_limit = f"{caret['zeros']}{int(caret['first_number']) + 1}"
        return f">={version.removeprefix('^')},<{upper_limit}"
    if _COMPARISON.match(version):
        return version
    return ""


def _read_setup_cfg(text: str, found: Declarations) -> None:
    parser = _parse_ini(text)
    found.groups[MAIN_GROUP] += parser.get("options", "install_requires", fallback="").splitlines()
    found.groups["test"] += parser.get("options", "tests_require", fallback="").splitlines()
    if parser.has_section("options.extras_require"):
        for name, lines in parser.items("options.extras_require"):
            found.groups[name] += lines.splitlines()
    found.add_own_name(parser.get("metadata", "name", fallback=""))


def _read_setup_py(text: str, found: Declarations) -> None:
    values = _literal_values(ast.parse(text))
    groups = dict(values.get("extras_require") or {})
    groups[MAIN_GROUP] = values.get("install_requires")
    groups["tests"] = values.get("tests_require")
    for name, lines in groups.items():
        if isinstance(lines, str):
            found.groups[name] += lines.splitlines()
        elif lines:
            found.groups[name] += lines
    found.add_own_name(values.get("name", ""))


def _literal_values(module: ast.Module) -> dict[str, Any]:
    """The variables and keyword arguments that are literals, or name a variable that is one."""
    values: dict[str, Any] = {}
    for node in ast.walk(module):  # breadth first, so assignments come before the call
        with contextlib.suppress(ValueError, KeyError):  # it is no literal
            match node:
                case ast.keyword(arg=str(key), value=ast.Name(id=variable)):
                    values[key] = values[variable]
                case ast.keyword(arg=str(key), value=value):
                    values[key] = ast.literal_eval(value)
                case ast.Assign(targets=[ast.Name(id=key)], value=value):
                    values[key] = ast.literal_eval(value)
    return values


def _read_tox(text: str, found: Declarations) -> None:
    found.groups["tox"] += _parse_ini(text).get("testenv", "deps", fallback="").splitlines()


def _read_requirements_files(snapshot: Snapshot, found: Declarations) -> None:
    """Make each file a group. requirements.txt is the main one, unless another file gave that."""
    has_main_group = bool(found.requirements(MAIN_GROUP))
    for path in sorted(filter(_REQUIREMENTS_FILE.fullmatch, snapshot.paths)):
        is_main = path == "requirements.txt" and not has_main_group
        group = MAIN_GROUP if is_main else path
        found.groups[group] += read_text(snapshot, path).splitlines()


def _parse_ini(text: str) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return parser
