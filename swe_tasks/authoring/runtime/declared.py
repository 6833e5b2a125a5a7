"""What a Python project says that it needs: in its tables and files, and through its backend."""

import configparser
import logging
import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import dependency_groups
from packaging.utils import canonicalize_name

from swe_tasks.harness.contract.backend import table_at, texts
from swe_tasks.runners.backend import Description
from swe_tasks.task.snapshot import Snapshot

from .poetry_tables import poetry_groups, poetry_python
from .requirements_files import REQUIREMENTS_FILE, read_text, requirement_lines

logger = logging.getLogger(__name__)

MAIN_GROUP = ""  # what the project itself requires

_TOX_CONDITION = re.compile(r"[\w!,{}.-]+ *:(?!//)")
_CLASSIFIER = re.compile(r"Programming Language :: Python :: 3\.(\d+)")
_BUILD_FILES = ("pyproject.toml", "setup.cfg", "setup.py")


@dataclass
class Declarations:
    """What a project's packaging says."""

    # The lines of each extra, dependency group or requirements file, by its name. A line is a
    # requirement, or names extras of the project itself, such as `.[test]`.
    groups: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    name: str = ""  # canonical
    python: str = ""  # the versions that it allows, such as `>=3.8`
    newest_python: int = 0  # the second number of the newest that it claims to support
    is_packaged: bool = False  # it has something for a build backend to build


def read_declarations(snapshot: Snapshot, description: Description | None = None) -> Declarations:
    """Read the project's files, and its backend's `description`. A malformed file says nothing."""
    found = Declarations()
    readers = {
        "pyproject.toml": _read_pyproject,
        "setup.cfg": _read_setup_cfg,
        "tox.ini": _read_tox,
    }
    for path, read in readers.items():
        try:
            read(snapshot, found)
        except (ValueError, TypeError, LookupError, AttributeError, configparser.Error) as error:
            logger.info("the project's %s is malformed: %s", path, error)
            logger.debug("the fault in %s", path, exc_info=error)
    if description:
        _take_description(description, found)
    found.is_packaged = found.is_packaged or snapshot.get("setup.py") is not None
    build_files = "\n".join(read_text(snapshot, path) for path in _BUILD_FILES)
    found.newest_python = max(map(int, _CLASSIFIER.findall(build_files)), default=0)

    is_described = description is not None or bool(found.groups[MAIN_GROUP])
    for path in sorted(filter(REQUIREMENTS_FILE.fullmatch, snapshot.paths)):
        is_main = path == "requirements.txt" and not is_described
        found.groups[MAIN_GROUP if is_main else path] += requirement_lines(snapshot, [f"-r {path}"])
    return found


def _take_description(description: Description, found: Declarations) -> None:
    metadata = description.metadata
    found.name = canonicalize_name(metadata.get("Name", ""))
    found.python = metadata.get("Requires-Python", found.python)
    found.groups[MAIN_GROUP] = []
    for line in description.requires:
        extras = re.findall(r'extra == "([^"]*)"', line)
        for group in extras or [MAIN_GROUP]:
            found.groups[canonicalize_name(group)].append(line)
    found.groups["tests"] += description.tests_require


def _read_pyproject(snapshot: Snapshot, found: Declarations) -> None:
    document = tomllib.loads(read_text(snapshot, "pyproject.toml"))
    project = table_at(document, "project")
    tool = table_at(document, "tool")
    poetry = table_at(tool, "poetry")
    found.is_packaged = bool(project or poetry or table_at(document, "build-system"))
    found.name = canonicalize_name(str(project.get("name") or poetry.get("name") or ""))
    found.python = str(project.get("requires-python") or poetry_python(poetry))
    found.groups[MAIN_GROUP] += texts(project.get("dependencies"))
    found.groups["dev"] += texts(table_at(tool, "uv").get("dev-dependencies"))
    found.groups["dev"] += texts(table_at(tool, "flit", "metadata").get("dev-requires"))
    tables = [
        table_at(project, "optional-dependencies"),
        table_at(tool, "pdm", "dev-dependencies"),
        poetry_groups(poetry),
        _hatch_groups(table_at(tool, "hatch", "envs")),
    ]
    for table in tables:
        for name, lines in table.items():
            found.groups[canonicalize_name(name)] += texts(lines)
    standard_groups = table_at(document, "dependency-groups")
    for name in standard_groups:
        found.groups[canonicalize_name(name)] += dependency_groups.resolve(standard_groups, name)


def _hatch_groups(environments: dict[str, Any]) -> dict[str, list[str]]:
    groups = {}
    for name in environments:
        table = table_at(environments, name)
        lines = texts(table.get("dependencies")) + texts(table.get("extra-dependencies"))
        lines += [f".[{extra}]" for extra in texts(table.get("features"))]
        groups[name.removeprefix("hatch-")] = lines
    return groups


def _read_setup_cfg(snapshot: Snapshot, found: Declarations) -> None:
    """The backend tells all else that this file holds."""
    options = _parse_ini(snapshot, "setup.cfg")
    found.groups["tests"] += options.get("options", "tests_require", fallback="").splitlines()
    found.python = options.get("options", "python_requires", fallback=found.python)


def _read_tox(snapshot: Snapshot, found: Declarations) -> None:
    """What all of tox's test environments install."""
    settings = _parse_ini(snapshot, "tox.ini")
    lines = settings.get("testenv", "deps", fallback="").replace("{toxinidir}/", "").splitlines()
    extras = settings.get("testenv", "extras", fallback="").splitlines()
    lines += [f".[{extra}]" for extra in extras if re.fullmatch(r"[\w, -]+", extra)]
    always = [line for line in lines if not _TOX_CONDITION.match(line)]
    found.groups["tox"] += requirement_lines(snapshot, always)


def _parse_ini(snapshot: Snapshot, path: str) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(read_text(snapshot, path))
    return parser
