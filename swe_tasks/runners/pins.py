"""Resolve requirements to hashed pins, for Linux."""

import logging
import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from swe_tasks import cache
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.task.lock import Interpreter, Pin, Resolution, SourceArchive

from .commands import without_credentials
from .index_files import fetch_file, filename_of
from .indexes import index_settings
from .resolver import EARLIEST_DAYS, Resolver, Solution, UnmetError
from .terms import NO_TERMS, Terms
from .wheels import PythonPlatform, Wheel

logger = logging.getLogger(__name__)

OLDEST_PYTEST = "pytest>=3"

_LINUX_WHEEL = re.compile(r"-(any|(many)?linux\w*_(x86_64|aarch64).*)\.whl$")
# Pure, or for CPython 3.11 or later.
_RECENT_WHEEL = re.compile(r"-(py[\d.py]+-none|cp3\d+-abi3|cp3(1[1-9])-(cp3\2|none))-[^-]+$")
_ALWAYS_TRUE_MARKER = "python_full_version >= '3.11'"
_LINUX_TARGETS = [
    PythonPlatform(f"3.{minor}.99", machine, "2.28")
    for minor in range(11, 20)
    for machine in ("x86_64", "aarch64")
]


class SourceFacts(NamedTuple):
    """What a source distribution needs."""

    requires: list[str]
    built_with: list[Pin]


ReadSourceFn = Callable[[Wheel, Terms, Interpreter | None], SourceFacts]


def resolve(
    requirements: list[str],
    implied: list[str] | None,
    terms: Terms = NO_TERMS,
    interpreter: Interpreter | None = None,
    read_source: ReadSourceFn | None = None,
) -> Resolution:
    """Pin `requirements` and `implied` (what we add, such as pytest), with all that they need.

    If `implied` is None, only `requirements` are pinned, without what they need. Without
    `read_source`, each package must have a wheel.
    The answer is cached, so that tasks without a lock stay on one environment.
    """
    key = lock_key(requirements, implied, terms)
    rules = [_LINUX_WHEEL.pattern, _RECENT_WHEEL.pattern, str(EARLIEST_DAYS)]
    python = interpreter.packages if interpreter else None
    file = cache.path("pins", content_hash(".json", key, implied, python, index_settings(), rules))
    if cached := cache.read(file, Resolution):
        return cached
    with cache.lock(file.name):
        if cached := cache.read(file, Resolution):  # whoever held the lock has written it
            return cached
        pins = _compile(requirements, implied, Resolver(terms, interpreter), read_source)
        resolution = Resolution(requirements=key, pins=pins, interpreter=interpreter)
        cache.write(file, resolution.model_dump_json())
        return resolution


def lock_key(
    requirements: list[str], implied: list[str] | None, terms: Terms = NO_TERMS
) -> list[str]:
    """The key of a resolution in `base.lock`.

    It leaves out what `implied` holds, so that a change of ours does not make locks stale.
    """
    if implied is None:
        return ["--no-deps", *requirements, *terms.key]
    return [*requirements, *terms.key]


def locate_source(pin: Pin) -> str:
    """Where the index has a pin's source distribution. A lock holds no address."""
    resolver = Resolver(sources={pin.name: {}})
    [package] = resolver.solve([f"{pin.name}=={pin.version}"], with_dependencies=False).packages
    return _place(package["sdist"])


def parse_pin(package: dict[str, Any], interpreter: Interpreter | None = None) -> Pin:
    """The pin of a package of a `pylock.toml`, with only the wheels that we can use."""
    name, version = package["name"], package["version"]
    wheels = {}
    for wheel in package.get("wheels", []):
        filename = filename_of(_place(wheel))
        # For an interpreter, uv has left out the wheels of other Pythons.
        if _LINUX_WHEEL.search(filename) and (interpreter or _RECENT_WHEEL.search(filename)):
            sha256 = wheel.get("hashes", {}).get("sha256")
            wheels[filename] = sha256 or fetch_file(name, version, _place(wheel)).sha256
    marker = package.get("marker", "")
    if marker == _ALWAYS_TRUE_MARKER:
        marker = ""
    return Pin(name=name, version=version, marker=marker, wheels=wheels)


def _compile(
    requirements: list[str],
    implied: list[str] | None,
    resolver: Resolver,
    read_source: ReadSourceFn | None,
) -> list[Pin]:
    """Resolve again and again, until each source in the solution has been asked what it needs."""
    wanted = [*requirements, *(implied or [])]
    logger.info("resolving %s", without_credentials(", ".join(wanted)))
    if read_source is None or implied is None:
        solution = resolver.solve(wanted, with_dependencies=implied is not None)
        return [parse_pin(package, resolver.interpreter) for package in solution.packages]

    archives: dict[tuple[str, str], SourceArchive] = {}  # by name and version
    while True:
        pins = []
        is_settled = True
        for package in _solve_with_sources(resolver, wanted).packages:
            pin = parse_pin(package, resolver.interpreter)
            if pin.name not in resolver.sources or pin.wheels:
                pins.append(pin)
                continue
            if not any(target.needs(pin) for target in _LINUX_TARGETS) and not resolver.interpreter:
                continue
            if (pin.name, pin.version) not in archives:
                file = fetch_file(pin.name, pin.version, _place(package["sdist"]))
                facts = read_source(file, resolver.terms, resolver.interpreter)
                resolver.sources[pin.name][pin.version] = facts.requires
                archives[pin.name, pin.version] = SourceArchive(
                    filename=file.filename, sha256=file.sha256, built_with=facts.built_with
                )
                is_settled = is_settled and not facts.requires
            pins.append(pin.model_copy(update={"source": archives[pin.name, pin.version]}))
        if is_settled:
            return pins


def _solve_with_sources(resolver: Resolver, wanted: list[str]) -> Solution:
    """Solve, and admit each package that turns out to have no wheel, or no release by the day.

    To do without such a package, uv would go back to a release of another from years before.
    """
    asked_for = {canonicalize_name(Requirement(line).name) for line in wanted}
    while True:
        try:
            solution = resolver.solve(wanted)
        except UnmetError as error:
            if not _admit(resolver, error, asked_for):
                raise
            continue
        has_admitted = False
        for name in sorted(solution.passed_over):
            try:
                resolver.solve([name], with_dependencies=False)
            except UnmetError as error:
                has_admitted |= _admit(resolver, error, asked_for)
        if not has_admitted:
            return solution


def _admit(resolver: Resolver, error: UnmetError, asked_for: Collection[str]) -> bool:
    """Let the resolver take what it has lacked. Return whether that is anything new.

    What a release of the day depends on was there on that day. If the index has only later
    files, they were uploaded again.
    """
    sources = error.without_wheels - resolver.sources.keys()
    resolver.sources.update({name: {} for name in sorted(sources)})
    undated = set()
    if resolver.terms.as_of:
        undated = error.without_releases - resolver.undated - set(asked_for)
    resolver.undated |= undated
    return bool(sources or undated)


def _place(file: dict[str, Any]) -> str:
    return str(file.get("path") or file["url"])
