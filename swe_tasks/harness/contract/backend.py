"""A project's build backend: which one it is, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import tomllib

_SETUPTOOLS = "setuptools.build_meta:__legacy__"


class BuildSystem(NamedTuple):
    """The table `[build-system]`, with what an installer assumes where it is silent."""

    requires: list[str]
    backend: str
    backend_path: list[str]


@dataclass
class BackendAnswer:
    """The answer to a job's `question`."""

    requires: list[str] = field(default_factory=list)  # to build with, beyond `[build-system]`
    metadata: str = ""  # the text of METADATA
    tests_require: list[str] = field(default_factory=list)  # which metadata has no field for
    failure: str = ""  # why there is no metadata
    wheel: str = ""  # its file's name
    stored_as: str = ""  # its name in the store


def build_system(pyproject: bytes, *, has_setup_py: bool) -> BuildSystem:
    """The build system of a project with this pyproject.toml. A malformed one counts as empty."""
    try:
        document = tomllib.loads(pyproject.decode("utf-8-sig"))
    except ValueError:
        document = {}
    table = table_at(document, "build-system")
    if not table and not has_setup_py and table_at(document, "tool", "poetry"):
        return BuildSystem(["poetry-core"], "poetry.core.masonry.api", [])
    requires = texts(table.get("requires"))
    if "build-backend" not in table:
        return BuildSystem(list(dict.fromkeys([*requires, "setuptools", "wheel"])), _SETUPTOOLS, [])
    return BuildSystem(requires, str(table["build-backend"]), texts(table.get("backend-path")))


def table_at(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The table under these keys, which is empty if they lead to none."""
    for key in keys:
        value = document.get(key)
        document = value if isinstance(value, dict) else {}
    return document


def texts(value: object) -> list[str]:
    """The strings in what should be a list of them."""
    if not isinstance(value, list):
        return []
    return [member for member in value if isinstance(member, str)]
