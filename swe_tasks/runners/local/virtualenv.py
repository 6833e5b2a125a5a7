"""Install an environment into the cache, and tell later whether anything has changed it."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.runners.commands import run_uv
from swe_tasks.runners.environment import Environment

BASE_PYTHON = os.path.realpath(sys.executable)

_STAMP_FILE = "fingerprint"


class VirtualEnv:
    """The folder that holds an environment's wheels, installed. It may not exist yet."""

    def __init__(self, environment: Environment) -> None:
        self._wheels = environment.wheels
        self.folder = cache.path("environments", environment.key)
        self.python = self.folder / "bin/python"

    def install(self) -> None:
        """Install the wheels, which must be downloaded, in place of whatever is there."""
        requirements = [
            f"{wheel.name} @ {wheel.path.as_uri()} --hash=sha256:{wheel.sha256}"
            for wheel in self._wheels
        ]
        with cache.creating(self.folder) as new:
            scratch = new.parent  # it goes when the block ends
            offline = ["--offline", f"--cache-dir={scratch / 'unpacked'}"]
            _uv("venv", *offline, "--relocatable", "--no-project", f"--python={BASE_PYTHON}", new)
            options = [
                f"--python={new}",
                "--link-mode=hardlink",
                "--no-deps",
                "--require-hashes",
                "--compile-bytecode",
            ]
            _uv("pip", "install", *offline, *options, "-r", "-", stdin="\n".join(requirements))
            _cache_pytest_plugins(new)
            (new / _STAMP_FILE).write_text(f"{_fingerprint(new)} {os.urandom(8).hex()}")
            if self.folder.exists():
                self.folder.rename(scratch / "damaged")

    def install_stamp(self) -> str:
        """The fingerprint taken at installation, with a token that tells installations apart.

        It is empty if nothing is installed.
        """
        try:
            return (self.folder / _STAMP_FILE).read_text()
        except FileNotFoundError:
            return ""

    def is_intact(self, stamp: str) -> bool:
        """Whether the folder still holds the installation that gave `stamp`, unchanged."""
        try:
            fingerprint = _fingerprint(self.folder)
        except FileNotFoundError:
            return False
        return stamp.startswith(fingerprint) and stamp == self.install_stamp()


def _uv(*arguments: str | Path, stdin: str = "") -> None:
    done = run_uv(*arguments, stdin=stdin)
    if done.returncode != 0:
        raise MachineError(
            f"could not install the environment: {' '.join(done.stderr.split())}\n"
            "Check the free disk space, or run `swe-tasks clean --all`."
        )


def _cache_pytest_plugins(folder: Path) -> None:
    """Run pytest once, so that it stores its plugins with their assertions rewritten.

    This is the only time that it may write into the environment.
    """
    command = [f"{folder}/bin/python", "-I", "-m", "pytest", "-c", os.devnull, "--help"]
    subprocess.run(command, cwd=folder, env={}, capture_output=True, check=False)


def _fingerprint(folder: Path) -> str:
    """A hash of the names, modes, sizes and times of the installed files, bytecode aside."""
    rows = []
    unvisited = [f"{folder}/lib", f"{folder}/bin"]
    while unvisited:
        with os.scandir(unvisited.pop()) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    info = entry.stat(follow_symlinks=False)
                    rows.append(f"{entry.name!a} {info.st_mode} {info.st_size} {info.st_mtime}")
                elif entry.name != "__pycache__":
                    rows.append(ascii(entry.name))
                    unvisited.append(entry.path)
    return hashlib.sha256("\n".join(sorted(rows)).encode()).hexdigest()
