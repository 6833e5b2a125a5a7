"""Choose, from all that a Python project declares, what it and its tests need."""

import re
from collections.abc import Collection, Iterator

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from swe_tasks.runners.wheels import PythonPlatform

from .declared import MAIN_GROUP, Declarations
from .modules import provides_module

_TEST_WORDS = frozenset({"test", "tests", "testing", "unit", "unittest", "pytest", "tox"})
_DEVELOPMENT_WORDS = frozenset({"dev", "devel", "develop", "development", "default", "ci"})
_FILLER_WORDS = frozenset({"requirements", "txt", "in", "pip", ""})
# These check style, report or publish. A test that needs one imports it.
_TOOLS = re.compile(
    r"black|codecov|coverage|coveralls|flake8.*|isort|mypy.*|nox|pre-commit|pylint|pyright|ruff"
    r"|tox.*|twine|types-.*|pip|pytest-(black|flake8|mypy|pep8|pylint|profiling|sugar)"
)
_OWN_EXTRAS = re.compile(r"\./?\[(.*)\]")


class Requirements:
    """A project's declared requirements, as far as they hold for one Python on Linux."""

    def __init__(self, declared: Declarations, target: PythonPlatform) -> None:
        self._declared = declared
        self._target = target
        names = sorted(declared.groups, key=_group_rank)
        self._groups = {name: list(self._expand(name, set())) for name in names}

    @property
    def main(self) -> list[Requirement]:
        """What the project itself requires."""
        return self._groups.get(MAIN_GROUP, [])

    @property
    def optional_names(self) -> list[str]:
        """Every package that some group names, but for the project's own and for tools."""
        names = {name_of(wanted) for group in self._groups.values() for wanted in group}
        names -= {name_of(wanted) for wanted in self.main}
        return sorted(name for name in names if not _TOOLS.fullmatch(name))

    @property
    def development_names(self) -> list[str]:
        """What the project's developers install."""
        names: set[str] = set()
        for group, requirements in self._groups.items():
            if group != MAIN_GROUP and _words(group) <= _DEVELOPMENT_WORDS | _TEST_WORDS:
                names.update(map(name_of, requirements))
        return sorted(name for name in names if not _TOOLS.fullmatch(name))

    def names_for_tests(self, imported: Collection[str]) -> set[str]:
        """The packages of the groups for tests, and of the others those that are `imported`.

        Without a group for tests, pytest's plugins come from the one for development.
        """
        names: set[str] = set()
        for group, requirements in self._groups.items():
            if _is_for_tests(group):
                names.update(map(name_of, requirements))
        if "pytest" not in names:
            names.update(name for name in self.development_names if name.startswith("pytest"))
        names = {name for name in names if not _TOOLS.fullmatch(name)}
        return names | {name for module in imported if (name := self.provider_of(module))}

    def provider_of(self, module: str) -> str | None:
        """The declared package that is likely to hold a top-level module."""
        for requirements in self._groups.values():
            for requirement in requirements:
                if provides_module(name_of(requirement), module):
                    return name_of(requirement)
        return None

    def lines_for(self, name: str) -> list[str]:
        """A package with its bounds, from the first group beside the main one that names it.

        Only a group for tests can narrow what the project itself requires.
        """
        is_main = name in map(name_of, self.main)
        for group, requirements in self._groups.items():
            lines = [str(wanted) for wanted in requirements if name_of(wanted) == name]
            if lines and group != MAIN_GROUP and (_is_for_tests(group) or not is_main):
                return lines
        return [] if is_main else [name]

    def holding(self, lines: list[str], extra: str = "") -> Iterator[Requirement]:
        """Those of `lines` that an index can supply and that hold here, without their markers."""
        for line in lines:
            try:
                requirement = Requirement(re.split(r"\s#", line)[0])
                marker = requirement.marker
                holds = not marker or marker.evaluate({**self._target.markers, "extra": extra})
            except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
                continue  # an option, a path, or a comment
            if holds and not requirement.url:
                requirement.marker = None
                yield requirement

    def _expand(self, group: str, seen: set[str]) -> Iterator[Requirement]:
        """A group's requirements, with those of the project's own extras that it names."""
        if group in seen:
            return
        seen.add(group)
        lines = self._declared.groups.get(group, [])
        extras: list[str] = []
        for line in lines:
            if own := _OWN_EXTRAS.fullmatch(line):
                extras += own[1].split(",")
        for requirement in self.holding(lines, group):
            if name_of(requirement) == self._declared.name:
                extras += sorted(requirement.extras)
            else:
                yield requirement
        for extra in extras:
            yield from self._expand(canonicalize_name(extra.strip()), seen)


def name_of(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def _words(group: str) -> set[str]:
    return set(re.split(r"[\W_]+", group.lower())) - _FILLER_WORDS


def _is_for_tests(group: str) -> bool:
    """`tests` and `requirements/test.txt` are. `tests-random` is for those who ask for it."""
    words = _words(group)
    return bool(words & _TEST_WORDS) and words <= _TEST_WORDS | _DEVELOPMENT_WORDS


def _group_rank(group: str) -> tuple[int, bool, str]:
    """Whose bounds win, where several groups name a package. The lowest rank does.

    A compiled file of pins wins over the `.in` file that it was made from.
    """
    if _is_for_tests(group):
        kind = 1 if group == "tox" else 0
    else:
        kind = 2 if _words(group) <= _DEVELOPMENT_WORDS else 3
    return kind, group.endswith(".in"), group
