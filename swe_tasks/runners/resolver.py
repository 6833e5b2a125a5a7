"""One run of uv's resolver. It never builds, as that would run strangers' code on the host."""

import re
import sys
import tomllib
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

import tomlkit

from swe_tasks import cache
from swe_tasks.errors import MachineError, TaskError
from swe_tasks.task.lock import Interpreter
from swe_tasks.task.manifest import MANIFEST

from .commands import without_credentials
from .indexes import run_uv_on_indexes
from .terms import NO_TERMS, Terms

# No build can do without these, so they may be newer than a task's day.
EARLIEST_DAYS = {"setuptools": date(2019, 3, 1), "wheel": date(2019, 3, 1)}

NO_DATES = "The index gives no upload dates, which `as_of` needs."

_NEEDS_WHEEL = re.compile(r"Wheels are required for `([\w.-]+)`")
_NO_RELEASE = re.compile(r"there are no versions of ([\w.-]*\w)")
_LOOKED_AT = re.compile(r"Searching for a compatible version of ([\w.-]+)")
_LOG_LINE = re.compile(r"^(DEBUG|WARN|INFO) .*\n", re.MULTILINE)


class UnmetError(TaskError):
    """No set of releases meets the requirements. `explanation` is the resolver's."""

    def __init__(self, explanation: str) -> None:
        super().__init__(
            "its requirements can't be met", f"Correct them. {explanation}", file=MANIFEST
        )
        self.explanation = explanation
        self.without_wheels: set[str] = set(_NEEDS_WHEEL.findall(explanation))
        self.without_releases: set[str] = set(_NO_RELEASE.findall(explanation))


class Solution(NamedTuple):
    packages: list[dict[str, Any]]  # as `pylock.toml` has them
    passed_over: set[str]  # the packages that the resolver has looked at, and done without


@dataclass
class Resolver:
    """Resolves for one interpreter, or else for any Python from 3.11 on."""

    terms: Terms = NO_TERMS
    interpreter: Interpreter | None = None
    # The packages that come as source, with what each release requires as far as that is known.
    sources: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    undated: set[str] = field(default_factory=set)  # beyond those of `terms`

    def solve(self, requirements: list[str], *, with_dependencies: bool = True) -> Solution:
        """Raises `UnmetError` if the requirements are at fault."""
        options = [*self._target_options(), "--only-binary=:all:"]
        options += [f"--no-binary={name}" for name in self.sources]
        options += [f"--python={sys.executable}", "--format=pylock.toml", "--generate-hashes"]
        if not with_dependencies:
            options.append("--no-deps")
        with cache.scratch() as folder:
            (folder / "uv.toml").write_text(self._settings())
            options.append(f"--config-file={folder / 'uv.toml'}")
            done = run_uv_on_indexes("pip", "compile", "-", *options, stdin="\n".join(requirements))
        if done.returncode == 0:
            packages = tomllib.loads(done.stdout).get("packages", [])
            looked_at = set(_LOOKED_AT.findall(done.stderr))
            return Solution(packages, looked_at - {package["name"] for package in packages})

        said = without_credentials(" ".join(_LOG_LINE.sub("", done.stderr).split()))
        # uv also finds no solution if it can't reach an index, which is not the task's fault.
        if "No solution found" in said and not re.search("index lookups|not be queried", said):
            explanation = said[said.index("No solution found") :]
            if "is missing an upload date" in said:
                explanation += f" {NO_DATES}"
            raise UnmetError(explanation)
        raise MachineError(
            f"could not look up {without_credentials(', '.join(requirements))}",
            f"Check the network and the package index (PIP_INDEX_URL), then run again. {said}",
        )

    def _target_options(self) -> list[str]:
        options = ["--universal", "--python-version=3.11"]
        if self.interpreter:
            options = [
                f"--python-version={self.interpreter.version}",
                f"--python-platform={self.interpreter.machine}-manylinux_2_28",
            ]
        if self.terms.as_of:
            options.append(f"--exclude-newer={_end_of(self.terms.as_of)}")
            undated = {*self.terms.undated, *self.undated}
            options += [f"--exclude-newer-package={name}=false" for name in sorted(undated)]
            for name, earliest in EARLIEST_DAYS.items():
                if self.terms.as_of < earliest and name not in undated:
                    options.append(f"--exclude-newer-package={name}={_end_of(earliest)}")
        return options

    def _settings(self) -> str:
        """Tell uv what each source requires, so that it does not ask: nothing, until we know."""
        metadata: list[dict[str, object]] = []
        for name, releases in self.sources.items():
            metadata.append({"name": name, "requires-dist": []})
            for version, requires in releases.items():
                extras = sorted(set(re.findall(r'extra == "([\w.-]+)"', " ".join(requires))))
                release = {"name": name, "version": version, "provides-extra": extras}
                metadata.append({**release, "requires-dist": requires})
        provided = list(self.terms.provided)
        return tomlkit.dumps({"exclude-dependencies": provided, "dependency-metadata": metadata})


def _end_of(day: date) -> str:
    """A bare date would be read in this machine's time zone."""
    return f"{day}T23:59:59Z"
