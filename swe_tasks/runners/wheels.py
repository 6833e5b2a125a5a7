"""Choose each pin's wheel for a platform, and download it once into the cache."""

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

from .. import cache
from ..errors import MachineError
from ..task.lock import Pin

Say = Callable[[str], None]


@dataclass(frozen=True)
class Wheel:
    name: str
    version: str
    filename: str
    sha256: str

    @property
    def path(self) -> Path:
        return cache.path("wheels", self.sha256[:16], self.filename)

    @property
    def requirement(self) -> str:
        return f"{self.name}=={self.version} --hash=sha256:{self.sha256}"


@dataclass(frozen=True)
class Target:
    """A CPython on Linux."""

    python: str  # such as 3.11.7
    machine: str
    glibc: str

    @property
    def version(self) -> tuple[int, int]:
        major, minor, *_ = self.python.split(".")
        return int(major), int(minor)

    @property
    def platforms(self) -> list[str]:
        newest = int(self.glibc.split(".")[1]) if self.glibc else 0
        names = [f"manylinux_2_{minor}" for minor in range(newest, 4, -1)]
        names += ["manylinux2014", "manylinux2010", "manylinux1"] if names else []
        return [f"{name}_{self.machine}" for name in [*names, "linux"]]

    def choose(self, pins: Iterable[Pin], remedy: str) -> tuple[Wheel, ...]:
        return tuple(self._best(pin, remedy) for pin in pins if self._needs(pin))

    @cached_property
    def _ranks(self) -> dict[Tag, int]:
        abi = "cp{}{}".format(*self.version)
        tags = [*cpython_tags(self.version, [abi], self.platforms)]
        tags += compatible_tags(self.version, abi, self.platforms)
        return {tag: rank for rank, tag in enumerate(tags)}

    def _needs(self, pin: Pin) -> bool:
        facts = {
            **dict.fromkeys(("python_full_version", "implementation_version"), self.python),
            "python_version": "{}.{}".format(*self.version),
            "platform_machine": self.machine,
            "platform_python_implementation": "CPython",
            "implementation_name": "cpython",
            "platform_system": "Linux",
            "sys_platform": "linux",
            "os_name": "posix",
        }
        return not pin.marker or Marker(pin.marker).evaluate(facts)

    def _best(self, pin: Pin, remedy: str) -> Wheel:
        fitting = [
            (self._ranks[tag], filename)
            for filename in pin.wheels
            for tag in parse_wheel_filename(filename)[3] & self._ranks.keys()
        ]
        if not fitting:
            raise MachineError(
                f"{pin.name} {pin.version} has no wheel for Python {self.python} on Linux "
                f"{self.machine}. {remedy}"
            )
        filename = min(fitting)[1]
        return Wheel(pin.name, pin.version, filename, pin.wheels[filename])


def download(wheels: Iterable[Wheel], target: Target, say: Say) -> None:
    """pip does the work, so its index, proxy and certificate settings hold. It checks hashes."""
    wheels = [wheel for wheel in wheels if not wheel.path.exists()]
    if not wheels:
        return
    with cache.lock("downloads"), cache.scratch() as folder:
        if missing := [wheel for wheel in wheels if not wheel.path.exists()]:
            (folder / "pins.txt").write_text("\n".join(wheel.requirement for wheel in missing))
            _pip_download(folder, target, say)
        for wheel in missing:
            wheel.path.parent.mkdir(parents=True, exist_ok=True)
            (folder / wheel.filename).replace(wheel.path)


def _pip_download(folder: Path, target: Target, say: Say) -> None:
    command = [
        *(sys.executable, "-I", "-u", "-m", "pip", "download", "--requirement=pins.txt"),
        *("--dest=.", "--no-deps", "--require-hashes", "--only-binary=:all:", "--no-input"),
        *("--progress-bar=raw", "--retries=2", "--disable-pip-version-check"),
        "--python-version={}.{}".format(*target.version),
        *(f"--platform={platform}" for platform in target.platforms),
    ]
    package, complaints = "", list[str]()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as pip:
        for line in pip.stdout or ():
            if started := re.match(r"Collecting (\S+)", line):
                package, complaints = started[1], []
                say(f"downloading {package}")
            elif progress := re.match(r"Progress (\d+) of (\d{8,})", line):
                done, size = (int(number) >> 20 for number in progress.groups())
                say(f"downloading {package}: {done} of {size} MB")
            elif not line.startswith("Progress") and line.strip():
                complaints.append(line.strip())
    if not pip.returncode:
        return
    said = "\n".join(complaints[-4:])
    if "Expected sha256" in said:
        remedy = "The index serves another file than the one that is pinned. Use another index."
    elif "No space left" in said:
        remedy = "Free some space, or move the cache with SWE_TASKS_CACHE."
    else:
        remedy = "Check the network and the package index (PIP_INDEX_URL), then run again."
    raise MachineError(f"could not download {package or 'the wheels'}. {remedy}\n{said}")
