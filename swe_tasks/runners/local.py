"""Run the harness as a process of this machine, in a virtual environment from the cache."""

import contextlib
import hashlib
import os
import platform
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from .. import cache
from ..errors import MachineError
from ..harness.mirror import remove
from ..harness.records import Report
from .pins import uv
from .runner import Environment, Runner
from .sandbox import BOOTSTRAP, Order, Sandbox
from .wheels import Say, Target, download

_PYTHON = os.path.realpath(sys.executable)
_SEAL = "fingerprint"
_DEVICE_FILES = {"cuda": "/dev/nvidiactl", "xpu": "/dev/xpuctrl"}


class LocalRunner(Runner):
    name = "local"
    no_wheel_remedy = "Use --runner docker, or run swe-tasks with another Python."

    def __init__(self) -> None:
        super().__init__()
        if platform.system() != "Linux":
            raise MachineError(
                f"the local runner needs Linux, and this is {platform.system()}. "
                "Start Docker, and use --runner docker."
            )
        sweep_sandboxes()

    @cached_property
    def target(self) -> Target:
        return Target(platform.python_version(), platform.machine(), platform.libc_ver()[1])

    @property
    def platform(self) -> str:
        return f"{_PYTHON} {sys.version}"

    @cached_property
    def toolchain(self) -> str:
        tools = filter(None, map(shutil.which, ("cc", "g++", "make")))
        return " ".join(f"{os.path.realpath(tool)}@{os.stat(tool).st_mtime}" for tool in tools)

    def has_device(self, device: str) -> bool:
        return device == "cpu" or os.path.exists(_DEVICE_FILES[device])

    def python(self, environment: Environment) -> Path:
        """The interpreter of an environment that has been prepared."""
        return _folder(environment) / "bin/python"

    def run(self, environment: Environment, order: Order, *, fresh: bool = False) -> Report:
        """If any test has written into the environment, rebuild it, and rerun on a private copy."""
        folder = _folder(environment)
        for _ in range(4):
            self.prepare(environment, order.say)
            seal = _seal(folder)
            try:
                report = self._in_sandbox(environment, order, fresh=fresh)
            except MachineError:
                if _is_intact(folder, seal):
                    raise
            else:
                if _is_intact(folder, seal):
                    return report
            self._discard_idle(environment)
            with cache.lock(environment.key):
                self._install(environment, order.say)
            order = replace(order, job=replace(order.job, private=True))
        raise MachineError(f"something keeps changing {folder}. Use --runner docker.")

    def _install(self, environment: Environment, say: Say) -> None:
        folder = _folder(environment)
        if _is_intact(folder, _seal(folder)):
            return
        download(environment.wheels, self.target, say)
        say("installing the environment")
        pins = [
            f"{w.name} @ {w.path.as_uri()} --hash=sha256:{w.sha256}" for w in environment.wheels
        ]
        with cache.creating(folder) as new:
            shared = ("--offline", f"--cache-dir={new.parent / 'unpacked'}")
            _check(uv("venv", *shared, "--relocatable", "--no-project", f"--python={_PYTHON}", new))
            install = (
                "pip",
                "install",
                *shared,
                f"--python={new}",
                "--link-mode=hardlink",
                "-r",
                "-",
            )
            options = ("--no-deps", "--require-hashes", "--compile-bytecode")
            _check(uv(*install, *options, text="\n".join(pins)))
            # pytest rewrites its plugins' assertions, and may keep the result only now.
            warm_up = [f"{new}/bin/python", "-I", "-m", "pytest", "-c", os.devnull, "--help"]
            subprocess.run(warm_up, cwd=new, env={}, capture_output=True, check=False)
            (new / _SEAL).write_text(f"{_fingerprint(new)} {os.urandom(8).hex()}")
            if folder.exists():
                folder.rename(new.parent / "damaged")

    def _start(self, environment: Environment) -> Sandbox:
        return _Process(self.python(environment), environment.objects)


class _Process(Sandbox):
    def __init__(self, python: Path, objects: Path) -> None:
        ours, theirs = socket.socketpair()
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            # In a session of its own, so that Ctrl-C reaches only us, and it can clean up.
            self._process = subprocess.Popen(
                [str(python), "-I", "-c", BOOTSTRAP],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._complaints,
                start_new_session=True,
            )
        super().__init__(ours, ours.makefile("rb"), objects)

    def _release(self) -> None:
        self._process.send_signal(signal.SIGCONT)
        try:
            self._process.wait(60)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._complaints.close()
        if self._process.returncode:
            sweep_sandboxes(older_than=1)

    def _why_lost(self) -> str:
        said = ""
        with contextlib.suppress(ValueError):  # closed by an interruption
            self._complaints.seek(0)
            said = self._complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
        return (
            f"the harness ended early ({said or 'it was killed'}). Check the disk, and run again."
        )


def sweep_sandboxes(older_than: float = 10) -> None:
    """Remove the folders of harnesses that were killed before they could."""
    import fcntl  # not on every platform

    for folder in Path(tempfile.gettempdir()).glob("swe-tasks-sandbox-*"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
            stack.callback(os.close, descriptor)
            info = os.fstat(descriptor)
            if info.st_uid == os.getuid() and time.time() - info.st_mtime > older_than:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove(folder)


def _folder(environment: Environment) -> Path:
    return cache.path("environments", environment.key)


def _check(done: subprocess.CompletedProcess[str]) -> None:
    if done.returncode:
        raise MachineError(
            f"could not install the environment: {' '.join(done.stderr.split())}\n"
            "Check the free disk space, or run `swe-tasks clean --all`."
        )


def _seal(folder: Path) -> str:
    """The fingerprint taken at installation, and a token that tells installations apart."""
    try:
        return (folder / _SEAL).read_text()
    except FileNotFoundError:
        return ""


def _is_intact(folder: Path, seal: str) -> bool:
    try:
        return seal.startswith(_fingerprint(folder)) and seal == _seal(folder)
    except FileNotFoundError:
        return False


def _fingerprint(environment: Path) -> str:
    rows, folders = [], [f"{environment}/lib", f"{environment}/bin"]
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    info = entry.stat(follow_symlinks=False)
                    rows.append(f"{entry.name!a} {info.st_mode} {info.st_size} {info.st_mtime}")
                elif entry.name != "__pycache__":
                    rows.append(ascii(entry.name))
                    folders.append(entry.path)
    return hashlib.sha256("\n".join(sorted(rows)).encode()).hexdigest()
