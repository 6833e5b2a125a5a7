"""Install an environment into the cache, and tell later whether anything has changed it."""

import hashlib
import marshal
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.paths import RUNTIME_PYTHON_VARIABLE
from swe_tasks.runners.commands import run_uv
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.interpreters import local_python
from swe_tasks.runners.wheels import Wheel

BASE_PYTHON = os.path.realpath(sys.executable)

_STAMP_FILE = "fingerprint"
_SUPERVISOR = "supervisor"
_VENV_OPTIONS = ("--relocatable", "--no-project")
_INSTALL_OPTIONS = ("--link-mode=hardlink", "--no-deps", "--require-hashes")
_BYTECODE_HEADER_BYTES = 16

# For each environment's folder, its stamp and its change times when it was last found intact.
_last_intact: dict[Path, tuple[str, bytes]] = {}


class VirtualEnv:
    """The folder that holds an environment's wheels, installed. It may not exist yet."""

    def __init__(self, environment: Environment) -> None:
        self._wheels = environment.wheels
        self._interpreter = environment.interpreter
        self.folder = cache.path("environments", environment.key)
        self.python = self.folder / "bin/python"
        # The harness needs a recent Python, so it does not run on a task's own.
        self.supervisor = self.folder / _SUPERVISOR if self._interpreter else self.python

    def install(self, built: Iterable[Wheel] = ()) -> None:
        """Install the wheels, with those `built` from sources, in place of whatever is there."""
        requirements = [
            f"{wheel.name} @ {wheel.path.as_uri()} --hash=sha256:{wheel.sha256}"
            for wheel in (*self._wheels, *built)
        ]
        base = local_python(self._interpreter) if self._interpreter else BASE_PYTHON
        with cache.creating(self.folder) as new:
            scratch = new.parent  # it goes when the block ends
            offline = ["--offline", f"--cache-dir={scratch / 'unpacked'}"]
            _uv("venv", *offline, *_VENV_OPTIONS, f"--python={base}", new)
            options = [*offline, f"--python={new}", *_INSTALL_OPTIONS]
            # uv can't write the bytecode of Python 3.6.
            is_oldest = self._interpreter and self._interpreter.version.startswith("3.6.")
            if not is_oldest:
                options.append("--compile-bytecode")
            _uv("pip", "install", *options, "-r", "-", stdin="\n".join(requirements))
            if is_oldest:
                command = [f"{new}/bin/python", "-I", "-m", "compileall", "-qq", f"{new}/lib"]
                subprocess.run(command, capture_output=True, check=False)
            if self._interpreter:
                self._write_supervisor(new / _SUPERVISOR)
            _cache_pytest_plugins(new)
            _write_stamp(new)
            if self.folder.exists():
                self.folder.rename(scratch / "damaged")

    def _write_supervisor(self, script: Path) -> None:
        variable = f"{RUNTIME_PYTHON_VARIABLE}={shlex.quote(str(self.python))}"
        script.write_text(f'#!/bin/sh\n{variable} exec {shlex.quote(BASE_PYTHON)} "$@"\n')
        script.chmod(0o755)

    def install_stamp(self) -> str:
        """The fingerprint taken at installation, with a token that tells installations apart.

        It is empty if nothing is installed.
        """
        try:
            return (self.folder / _STAMP_FILE).read_text(errors="replace")
        except FileNotFoundError:
            return ""

    def is_intact(self, stamp: str) -> bool:
        """Whether the folder still holds the installation that gave `stamp`, unchanged."""
        state = (stamp, _change_times(self.folder))
        if _last_intact.get(self.folder) == state:
            return True
        if not self._has_fingerprint(stamp):
            return False
        if state[1]:
            _last_intact[self.folder] = state
        return True

    def _has_fingerprint(self, stamp: str) -> bool:
        installed = []
        try:
            installed_at = (self.folder / _STAMP_FILE).stat().st_mtime_ns
            for entry in _entries(self.folder):
                # Python may add bytecode at any time. That does no harm if it is whole.
                if not _is_bytecode(entry) or entry.stat().st_mtime_ns <= installed_at:
                    installed.append(entry)
                elif _is_cut_short(entry):
                    return False
            fingerprint = _fingerprint(installed)
        except FileNotFoundError:
            return False
        return stamp.startswith(fingerprint) and stamp == self.install_stamp()


def _uv(*arguments: str | Path, stdin: str = "") -> None:
    done = run_uv("--quiet", *arguments, stdin=stdin)
    if done.returncode != 0:
        raise _install_error(" ".join(done.stderr.split()))


def _install_error(cause: str) -> MachineError:
    return MachineError(
        f"could not install the environment: {cause}\n"
        "Check the free disk space, or run `swe-tasks clean --all`."
    )


def _cache_pytest_plugins(folder: Path) -> None:
    """Run pytest once, so that it stores its plugins with their assertions rewritten.

    This is the only time that it may write into the environment.
    """
    command = [f"{folder}/bin/python", "-I", "-m", "pytest", "-c", os.devnull, "--help"]
    subprocess.run(command, cwd=folder, env={}, capture_output=True, check=False)


def _write_stamp(folder: Path) -> None:
    """Take the fingerprint of a new installation."""
    entries = list(_entries(folder))
    for entry in entries:
        # On a full disk, Python keeps as much bytecode as fits, and says nothing.
        if _is_bytecode(entry) and _is_cut_short(entry):
            raise _install_error(f"{entry.name} was cut short")
    (folder / _STAMP_FILE).write_text(f"{_fingerprint(entries)} {os.urandom(8).hex()}")


def _change_times(folder: Path) -> bytes:
    """A hash that differs after any change in `folder`. It is empty without GNU's `find`.

    Every job ends with this question, and `find` answers it in a third of a fingerprint's time.
    """
    command = ["find", str(folder), "-printf", "%i %s %C@\n"]
    try:
        listing = subprocess.check_output(command, env={"TZ": "UTC0"}, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return b""
    return hashlib.sha256(listing).digest()


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """The environment's files and folders. Those that come and go with bytecode are left out."""
    with os.scandir(folder) as entries:
        yield from (entry for entry in entries if entry.name in ("pyvenv.cfg", _SUPERVISOR))
    unvisited = [f"{folder}/lib", f"{folder}/bin"]
    while unvisited:
        parent = unvisited.pop()
        with os.scandir(parent) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    unvisited.append(entry.path)
                is_half_written = parent.endswith("/__pycache__") and not _is_bytecode(entry)
                if entry.name != "__pycache__" and not is_half_written:
                    yield entry


def _is_bytecode(entry: os.DirEntry[str]) -> bool:
    return entry.name.endswith(".pyc") and "/__pycache__/" in entry.path


def _is_cut_short(bytecode: os.DirEntry[str]) -> bool:
    """Whether Python would take the file for its own bytecode, and then fail to load it."""
    data = Path(bytecode).read_bytes()
    if not data.startswith(MAGIC_NUMBER):
        return False
    try:
        marshal.loads(data[_BYTECODE_HEADER_BYTES:])
    except (EOFError, TypeError, ValueError):
        return True
    return False


def _fingerprint(entries: list[os.DirEntry[str]]) -> str:
    """A hash of how we install, and of the names, modes, sizes and times of what is installed."""
    rows = [ascii([_VENV_OPTIONS, _INSTALL_OPTIONS])]
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            rows.append(ascii(entry.name))
        else:
            info = entry.stat(follow_symlinks=False)
            rows.append(f"{entry.name!a} {info.st_mode} {info.st_size} {info.st_mtime}")
    return hashlib.sha256("\n".join(sorted(rows)).encode()).hexdigest()
