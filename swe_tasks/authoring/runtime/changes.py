"""Read why an environment has failed, and propose what to change. The likeliest change is first."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, NamedTuple

from packaging.requirements import Requirement

from swe_tasks.runners.backend import valid_requirements
from swe_tasks.runners.resolver import NO_DATES, UnmetError

from .modules import absent_submodules, usual_package
from .project import Plan, Project
from .pythons import EARLIEST_DAY, allowed_pythons
from .requirements import name_of
from .setups import Setup

# How far a try has got. `ran` means that tests have passed, though none from failing.
Stage = Literal["unresolved", "unbuilt", "unloaded", "ran", "flipped"]

_MISSING_MODULE = re.compile(r"""No module named ['"]?(\w+)(?![\w.])""")
_SKIPPED_FOR = re.compile(
    r"(?i)(?:could not import|requires?|needs?) '?(\w+)|(\w+) (?:is )?not inst"
)
# An error such as "Numpy 1.13 or later must be installed".
_PLEA = re.compile(r"(?im)Error: (.*(?:install|requir|missing).*)")
# What setuptools says when a build has tried to download a package.
_NOT_FETCHED = re.compile(r"(?:Requirement\.parse\(|'wheel', .*'--quiet', )'([^']+)'[)\]]")
_TOO_NEW = re.compile(
    r"cannot import name '\w+' from '(collections|typing|inspect|fractions|cgi|time)'"
    r"|module '(collections|inspect|time|asyncio|ast|cgi|fractions|platform)' has no attribute"
    r"|No module named '(imp|distutils|asyncore|asynchat|cgi|imghdr|pipes|smtpd|lib2to3)'"
    r"|generator raised StopIteration|Using or importing the ABCs"
)
_TOO_OLD = re.compile(r"SyntaxError|future feature annotations|requires Python")
# What pytest says when a well-known plugin is absent.
_PLUGINS = {
    "pytest-asyncio": r"option: asyncio_|'asyncio' not found in|fixture 'event_loop' not",
    "pytest-benchmark": r"fixture 'benchmark' not|arguments:.* --benchmark",
    "pytest-cov": r"arguments:.* --(no-)?cov",
    "pytest-httpbin": r"fixture 'httpbin\w*' not",
    "pytest-mock": r"fixture 'mocker' not",
    "pytest-timeout": r"arguments:.* --timeout|option: timeout|'timeout' not found in",
    "pytest-xdist": r"arguments:.* (-n|--numprocesses|--dist)",
}
_LACKS_A_PLUGIN = re.compile(
    r"unrecognized arguments|fixture '\w+' not found|Unknown config option"
)
_OWN_RUNNERS = ("tests/runtests.py", "runtests.py")
_WHILE = timedelta(days=180)


@dataclass(frozen=True)
class Failure:
    """What a try has shown, with the solution in place."""

    stage: Stage
    errors: str
    skips: str = ""  # the reasons of the tests that were skipped


class Change(NamedTuple):
    """Another set-up to try."""

    what: str  # for the user, such as "adding six"
    setup: Setup
    is_guess: bool = False  # the failure does not ask for it


def changes(project: Project, setup: Setup, plan: Plan, failure: Failure) -> Iterator[Change]:
    """The set-ups that differ from a failed one in one thing."""
    if failure.stage == "unresolved":
        yield from _whatever_the_date(setup, plan, failure)
        yield from _without_what_cannot_be_had(setup, plan, failure)
    yield from _with_what_is_missing(project, setup, plan, failure)
    if _TOO_NEW.search(failure.errors) and failure.stage != "flipped":
        yield from _on_another_python(setup, plan, -1)
    if _TOO_OLD.search(failure.errors) and failure.stage in ("unresolved", "unbuilt", "unloaded"):
        yield from _on_another_python(setup, plan, +1)
    if failure.stage in ("unloaded", "ran"):
        # Such as "tomllib is new in 3.11".
        for minor in sorted(set(map(int, re.findall(r"\b3\.(\d+)\b", failure.skips)))):
            if minor > plan.minor:
                yield from _on_another_python(setup, plan, minor - plan.minor)
    if failure.stage != "flipped" and (failure.errors or failure.stage != "ran"):
        for change in _guesses(project, setup, plan, failure):
            yield change._replace(is_guess=True)


def _guesses(project: Project, setup: Setup, plan: Plan, failure: Failure) -> Iterator[Change]:
    missing = _MISSING_MODULE.findall(failure.errors)
    lacks_a_module = missing and project.own_modules.issuperset(missing)
    lacks_a_folder = any(name in failure.errors for name in absent_submodules(project.patched))
    if failure.stage == "unloaded" and (lacks_a_module or lacks_a_folder):
        return  # no environment supplies a part of the project
    if failure.stage in ("unloaded", "ran"):
        for runner in filter(project.patched.get, _OWN_RUNNERS):
            command = f"python {runner} {{modules}}"
            yield Change(f"running the tests by {runner}", setup.but(command=command))
        yield from _adding(plan.requirements.development_names, setup, plan)
    yield from _on_another_python(setup, plan, -1)
    if failure.stage == "ran":
        return
    has_conftest = any(path.endswith("conftest.py") for path in project.patched.paths)
    is_at_fault = "conftest" in failure.errors or missing
    if failure.stage == "unloaded" and has_conftest and not is_at_fault:
        # A project with a runner of its own may have modules that break once they see pytest.
        command = "python -m pytest --noconftest {files}"
        yield Change("without conftest.py", setup.but(command=command))
    earlier = setup.as_of - _WHILE
    later = setup.as_of + _WHILE
    if failure.stage != "unresolved" and earlier >= EARLIEST_DAY:
        yield Change(f"with the packages of {earlier}", setup.but(as_of=earlier))
    yield Change(f"with the packages of {later}", setup.but(as_of=later))
    if plan.runtime.build == "install":
        yield Change("without building the project", setup.but(installs=False))
    yield from _on_another_python(setup, plan, +1)


def _with_what_is_missing(
    project: Project, setup: Setup, plan: Plan, failure: Failure
) -> Iterator[Change]:
    requirements = plan.requirements
    modules = set(_MISSING_MODULE.findall(failure.errors))
    if failure.stage in ("unloaded", "ran"):
        words = {first or second for first, second in _SKIPPED_FOR.findall(failure.skips)}
        modules |= _imported_among(project, words)
    pleaded = set(re.findall(r"[a-z][\w-]+", " ".join(_PLEA.findall(failure.errors)).lower()))
    if failure.stage in ("unbuilt", "unloaded"):
        modules |= _imported_among(project, pleaded)
    names = set()
    for module in modules - project.own_modules:
        declared = requirements.provider_of(module)
        is_backport = module == "dataclasses"
        if declared or is_backport or not (module in sys.stdlib_module_names or module[0] == "_"):
            names.add(declared or usual_package(module))
    if failure.stage == "unbuilt":
        names = set(valid_requirements(_NOT_FETCHED.findall(failure.errors))) or names
        if new := sorted(names - {*setup.for_build, "setuptools", "wheel"}):
            for_build = (*setup.for_build, *new)
            yield Change(f"building with {', '.join(new)}", setup.but(for_build=for_build))
        return
    yield from _adding(sorted(names), setup, plan)

    plugins = [name for name, sign in _PLUGINS.items() if re.search(sign, failure.errors)]
    yield from _adding(plugins, setup, plan)
    optional = requirements.optional_names
    if _LACKS_A_PLUGIN.search(failure.errors):
        yield from _adding([name for name in optional if name.startswith("pytest-")], setup, plan)
    yield from _adding([name for name in optional if name in pleaded], setup, plan)


def _imported_among(project: Project, words: set[str]) -> set[str]:
    """Those words of a message that name a module, as the tree imports it somewhere."""
    if not words:
        return set()
    return words & project.all_imports


def _adding(names: list[str], setup: Setup, plan: Plan) -> Iterator[Change]:
    present = {name_of(Requirement(line)) for line in plan.runtime.requires}
    new = sorted(set(names) - present - {"pytest", *setup.left_out, *plan.runtime.provides})
    if new:
        yield Change(f"adding {', '.join(new)}", setup.but(added=(*setup.added, *new)))


def _whatever_the_date(setup: Setup, plan: Plan, failure: Failure) -> Iterator[Change]:
    """Take a later file of a package that the project declares. It was there on the day."""
    if NO_DATES in failure.errors:
        yield Change("with the newest packages", setup.but(is_dated=False))
    declared = {name_of(Requirement(line)) for line in plan.runtime.requires} - set(setup.added)
    lost = sorted(UnmetError(failure.errors).without_releases & declared - set(setup.undated))
    if lost:
        yield Change(
            f"any release of {', '.join(lost)}", setup.but(undated=(*setup.undated, *lost))
        )


def _without_what_cannot_be_had(setup: Setup, plan: Plan, failure: Failure) -> Iterator[Change]:
    """Leave out a package that only tests want. What the project itself requires always stays."""
    required = {str(requirement) for requirement in plan.requirements.main}
    optional = {name_of(Requirement(line)) for line in set(plan.runtime.requires) - required}
    optional -= {*setup.left_out, "setuptools", "wheel"}
    blamed = [word for word in re.findall(r"[\w-]+", failure.errors) if word in optional]
    for name in sorted(dict.fromkeys(blamed), key=lambda name: name == "pytest")[:2]:
        what = "with any pytest" if name == "pytest" else f"without {name} for the tests"
        yield Change(what, setup.but(left_out=(*setup.left_out, name)))


def _on_another_python(setup: Setup, plan: Plan, step: int) -> Iterator[Change]:
    minor = plan.minor + step
    if plan.runtime.python and minor in allowed_pythons(plan.declared):
        yield Change(f"on Python 3.{minor}", setup.but(python=minor))
