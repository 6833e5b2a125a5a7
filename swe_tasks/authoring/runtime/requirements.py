"""Choose, from all that a Python project declares, what it and its tests need."""

import re

from packaging.utils import canonicalize_name

from swe_tasks.task.snapshot import Snapshot

from .declared import MAIN_GROUP, read_declarations, read_text

_IMPORT = re.compile(r"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)
# The harness brings pytest, and these check style or report, but no test needs them.
_TOOLS = re.compile(
    r"pytest|black|codecov|coverage|coveralls|flake8.*|isort|mypy|nox|pre-commit|pylint|pyright"
    r"|ruff|tox.*|types-.*"
)


def needed_requirements(snapshot: Snapshot) -> list[str]:
    """The requirements of the project and of its tests, sorted.

    Other groups give only pytest's plugins and what a test imports.
    """
    declared = read_declarations(snapshot)
    imported = _imported_by_tests(snapshot)
    chosen: dict[tuple[str, str], str] = {}  # by name and marker
    for group in sorted(declared.groups, key=_group_rank):
        for requirement in declared.requirements(group):
            name = canonicalize_name(requirement.name)
            if name not in declared.own_names and _is_needed(name, group, imported):
                chosen.setdefault((name, str(requirement.marker)), str(requirement))
    return sorted(chosen.values(), key=str.lower)


def _group_rank(group: str) -> tuple[int, str]:
    """Whose version wins, where several groups name a package. The lowest rank does."""
    if group == MAIN_GROUP:
        return 0, group
    if "test" in group:
        return 1, group
    return 2, group


def _is_needed(name: str, group: str, imported: set[str]) -> bool:
    if group == MAIN_GROUP:
        return True
    if _TOOLS.fullmatch(name):
        return False
    if "test" in group or name.startswith("pytest-"):
        return True
    # python-dateutil is imported as dateutil, and pyyaml as yaml.
    likely_modules = {name, name.removeprefix("python-"), name.removeprefix("py")}
    return not imported.isdisjoint(likely_modules)


def _imported_by_tests(snapshot: Snapshot) -> set[str]:
    """The top-level modules that tests import, spelled as canonical names of packages."""
    modules: set[str] = set()
    for path in snapshot.paths:
        if path.endswith(".py") and "test" in path:
            modules.update(_IMPORT.findall(read_text(snapshot, path)))
    return {canonicalize_name(module) for module in modules}
