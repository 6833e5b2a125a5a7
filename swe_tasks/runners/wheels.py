"""Choose each pin's wheel for a platform, and download it once into the cache."""

import hashlib
import logging
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.markers import Marker
from packaging.tags import Tag, compatible_tags, cpython_tags
from packaging.utils import parse_wheel_filename

from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.task.lock import Pin

from .commands import log_command, pip_environment

logger = logging.getLogger(__name__)

# Takes a few words on what is going on, for the user to see.
ProgressFn = Callable[[str], None]

_MACHINES = ("x86_64", "aarch64")  # those that pins have wheels for
_PIP_STARTS_PACKAGE = re.compile(r"Collecting (\S+)")
_PIP_LARGE_FILE_PROGRESS = re.compile(r"Progress (\d+) of (\d{8,})")  # 10 MB or more


@dataclass(frozen=True)
class Wheel:
    """One file of a pin: a wheel, or the source distribution that one is built from."""

    name: str
    version: str
    filename: str
    sha256: str

    @property
    def path(self) -> Path:
        """Where the cache keeps it, once it is downloaded."""
        return cache.path("wheels", self.sha256[:16], self.filename)

    def is_cached(self) -> bool:
        """Whether the cache has it, undamaged."""
        return cache.is_whole(self.path, lambda file: _sha256(file) == self.sha256)

    @property
    def requirement(self) -> str:
        """Its line in a requirements file."""
        return f"{self.name}=={self.version} --hash=sha256:{self.sha256}"


@dataclass(frozen=True)
class PythonPlatform:
    """A CPython on Linux."""

    python: str  # such as 3.11.7
    machine: str
    glibc: str  # such as 2.36; empty with another C library

    @property
    def version(self) -> tuple[int, int]:
        major, minor, *_ = self.python.split(".")
        return int(major), int(minor)

    @property
    def short_version(self) -> str:
        """The version without its last part, such as 3.11."""
        major, minor = self.version
        return f"{major}.{minor}"

    @property
    def platforms(self) -> list[str]:
        """The platform tags of the wheels that run here, the best first."""
        glibc_minor = int(self.glibc.split(".")[1]) if self.glibc else 0
        names = [f"manylinux_2_{minor}" for minor in range(glibc_minor, 4, -1)]  # 2.5 is the oldest
        if names:
            names += ["manylinux2014", "manylinux2010", "manylinux1"]
        names.append("linux")
        return [f"{name}_{self.machine}" for name in names]

    def choose(self, pins: Iterable[Pin], remedy: str) -> tuple[Wheel, ...]:
        """The best wheel of each pin that is needed here. If one has none, advise `remedy`."""
        needed = [pin for pin in pins if self.needs(pin) and not pin.source]
        return tuple(self._best_wheel(pin, remedy) for pin in needed)

    @cached_property
    def _tag_ranks(self) -> dict[Tag, int]:
        """Each wheel tag that runs here, with its rank. The lowest is the best."""
        major, minor = self.version
        python = f"cp{major}{minor}"
        abi = python if minor >= 8 else f"{python}m"
        tags = [
            *cpython_tags(self.version, [abi], self.platforms),
            *compatible_tags(self.version, python, self.platforms),
        ]
        return {tag: rank for rank, tag in enumerate(tags)}

    def needs(self, pin: Pin) -> bool:
        """Whether the pin's marker holds here."""
        return not pin.marker or Marker(pin.marker).evaluate(self.markers)

    @property
    def markers(self) -> dict[str, str]:
        """The values that a requirement's marker is evaluated with."""
        return {
            "python_full_version": self.python,
            "implementation_version": self.python,
            "python_version": self.short_version,
            "platform_machine": self.machine,
            "platform_python_implementation": "CPython",
            "implementation_name": "cpython",
            "platform_system": "Linux",
            "sys_platform": "linux",
            "os_name": "posix",
        }

    def _best_wheel(self, pin: Pin, remedy: str) -> Wheel:
        ranked: list[tuple[int, str]] = []
        for filename in pin.wheels:
            *_, tags = parse_wheel_filename(filename)
            usable_tags = tags & self._tag_ranks.keys()
            ranked += [(self._tag_ranks[tag], filename) for tag in usable_tags]
        if not ranked:
            raise self._no_wheel_error(pin, remedy)
        _, filename = min(ranked)
        return Wheel(pin.name, pin.version, filename, pin.wheels[filename])

    def _no_wheel_error(self, pin: Pin, remedy: str) -> MachineError:
        """Name what the pin's wheels don't fit: the processor, the C library or the Python."""
        release = f"{pin.name} {pin.version}"
        platforms: set[str] = set()
        for filename in pin.wheels:
            *_, tags = parse_wheel_filename(filename)
            platforms.update(tag.platform for tag in tags)
        if not platforms:
            return MachineError(
                f"{release} has no wheel for Python 3.11 or later on Linux x86_64 or aarch64",
                "Require another release in task.toml.",
            )
        if not any(name.endswith(("any", self.machine)) for name in platforms):
            machines = [machine for machine in _MACHINES if machine in " ".join(platforms)]
            return MachineError(
                f"{release} has no wheel for {self.machine} processors, with any Python",
                f"Run this task on a machine with {' or '.join(machines) or 'another processor'}.",
            )
        if platforms.isdisjoint(["any", *self.platforms]):
            library = f"glibc {self.glibc}" if self.glibc else "a C library other than glibc"
            return MachineError(
                f"{release} has no wheel for Linux {self.machine} with {library}",
                "Use --runner docker, with a base image that has a recent glibc.",
            )
        return MachineError(
            f"{release} has no wheel for Python {self.python} on Linux {self.machine}", remedy
        )


def download(wheels: Iterable[Wheel], target: PythonPlatform, progress: ProgressFn) -> None:
    """Download the wheels that the cache lacks, or holds damaged.

    pip does the work, so its index, proxy and certificate settings hold. It checks the hashes.
    """
    missing = _not_cached(wheels)
    if not missing:
        return
    with cache.lock("downloads"), cache.scratch() as folder:
        missing = _not_cached(missing)  # whoever held the lock may have fetched some
        if not missing:
            return
        logger.info("downloading %s", ", ".join(wheel.filename for wheel in missing))
        (folder / "pins.txt").write_text("\n".join(wheel.requirement for wheel in missing))
        _pip_download(folder, target, progress)
        for wheel in missing:
            wheel.path.parent.mkdir(parents=True, exist_ok=True)
            (folder / wheel.filename).replace(wheel.path)
            cache.seal(wheel.path)


def _not_cached(wheels: Iterable[Wheel]) -> list[Wheel]:
    return [wheel for wheel in wheels if not wheel.is_cached()]


def _sha256(file: Path) -> str:
    with file.open("rb") as source:
        return hashlib.file_digest(source, "sha256").hexdigest()


def _pip_download(folder: Path, target: PythonPlatform, progress: ProgressFn) -> None:
    """Download into `folder` the wheels that its `pins.txt` names."""
    options = [
        "--requirement=pins.txt",
        "--dest=.",
        "--no-deps",
        "--require-hashes",
        "--only-binary=:all:",
        "--no-input",
        "--progress-bar=raw",
        "--retries=2",
        "--disable-pip-version-check",
        f"--python-version={target.short_version}",
        "--ignore-requires-python",  # the resolver has seen to that
    ]
    options += [f"--platform={platform}" for platform in target.platforms]
    command = [sys.executable, "-I", "-u", "-m", "pip", "download", *options]
    log_command(command)

    package = ""
    package_output: list[str] = []
    with subprocess.Popen(
        command,
        cwd=folder,
        env=pip_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as pip:
        assert pip.stdout is not None
        for line in pip.stdout:
            if started := _PIP_STARTS_PACKAGE.match(line):
                package = started[1]
                package_output = []
                progress(f"downloading {package}")
            elif received := _PIP_LARGE_FILE_PROGRESS.match(line):
                done_mb, size_mb = (int(number) // 2**20 for number in received.groups())
                progress(f"downloading {package}: {done_mb} of {size_mb} MB")
            elif line.strip() and not line.startswith("Progress"):
                package_output.append(line.strip())
    if pip.returncode != 0:
        raise _download_error(package or "the wheels", "\n".join(package_output[-4:]))


def _download_error(package: str, pip_output: str) -> MachineError:
    if "Expected sha256" in pip_output:
        remedy = "The index serves another file than the one that is pinned. Use another index."
    elif "No space left" in pip_output:
        remedy = "Free some space, or move the cache with SWE_TASKS_CACHE."
    else:
        remedy = "Check the network and the package index (PIP_INDEX_URL), then run again."
    return MachineError(f"could not download {package}", f"{remedy}\n{pip_output}")
