"""Run the harness as a process of this machine, in a virtual environment from the cache."""

import logging
import os
import platform
import shutil
import sys
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from swe_tasks import cache, settings
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.job import Network
from swe_tasks.harness.contract.report import JobReport
from swe_tasks.runners.choose import usable_cores
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.runner import Runner
from swe_tasks.runners.sandbox import JobRequest, Sandbox
from swe_tasks.runners.wheels import ProgressFn, PythonPlatform

from .process import HarnessProcess, sweep_sandboxes
from .virtualenv import BASE_PYTHON, VirtualEnv

logger = logging.getLogger(__name__)

_DEVICE_FILES = {"cuda": "/dev/nvidiactl", "xpu": "/dev/xpuctrl"}
_BUILD_TOOLS = ("cc", "g++", "make")
_MAX_ATTEMPTS = 4  # at one job, while other jobs' tests keep writing into the environment


def make_runner(progress: ProgressFn) -> Runner:
    """Make this module's runner, for `choose.make_runner`."""
    return LocalRunner()


class LocalRunner(Runner):
    """Runs tests with the user's own rights, and checks that they leave the environment alone."""

    no_wheel_remedy = "Use --runner docker, or run swe-tasks with another Python."

    def __init__(self) -> None:
        super().__init__()
        if platform.system() != "Linux":
            raise MachineError(
                f"the local runner needs Linux, and this is {platform.system()}",
                "Start Docker, and use --runner docker.",
            )
        sweep_sandboxes()

    @cached_property
    def python_platform(self) -> PythonPlatform:
        _, glibc = platform.libc_ver()
        return PythonPlatform(platform.python_version(), platform.machine(), glibc)

    @property
    def platform(self) -> str:
        return f"{BASE_PYTHON} {sys.version}"

    @cached_property
    def toolchain(self) -> str:
        found = []
        for tool in _BUILD_TOOLS:
            path = shutil.which(tool)
            if path is not None:
                found.append(f"{os.path.realpath(path)}@{os.stat(path).st_mtime}")
        return " ".join(found)

    def describe(self) -> str:
        target = self.python_platform
        line = f"Python {target.python} on {target.machine}, {usable_cores()} cores"
        if target.version > (3, 13):
            line += ". The bundled tasks need 3.11 to 3.13, or Docker"
        return line

    def has_device(self, device: str) -> bool:
        return device == "cpu" or os.path.exists(_DEVICE_FILES[device])

    def python(self, environment: Environment) -> Path:
        """The program that starts Python for the harness, in a prepared environment."""
        return VirtualEnv(environment).supervisor

    def run(
        self, environment: Environment, request: JobRequest, *, fresh: bool = False
    ) -> JobReport:
        """Do the job. If the environment changed meanwhile, rebuild it, and rerun on a copy.

        Nothing stops a test from writing into it, be it this job's or another's. Then neither a
        report nor an error can be trusted.
        """
        network: Network = "shared" if settings.current().shares_network else "loopback"
        request = replace(request, job=replace(request.job, network=network))
        venv = VirtualEnv(environment)
        for _ in range(_MAX_ATTEMPTS):
            self.prepare(environment, request.progress)
            stamp = venv.install_stamp()
            try:
                report = self.sandboxes.run(environment, request, fresh=fresh)
            except MachineError:
                if venv.is_intact(stamp):
                    raise
            else:
                if venv.is_intact(stamp):
                    return report
            logger.info("the environment has changed, so %s runs again on a copy", request)
            self.sandboxes.end_idle(environment)
            with cache.lock(environment.key):
                self._install(environment, request.progress)
            request = request.on_copy_of_site_packages()
        raise MachineError(f"something keeps changing {venv.folder}", "Use --runner docker.")

    def _install(self, environment: Environment, progress: ProgressFn) -> None:
        venv = VirtualEnv(environment)
        if venv.is_intact(venv.install_stamp()):
            logger.info("reusing the environment %s", venv.folder)
            return
        built = self.fetch_wheels(environment, progress)
        progress("installing the environment")
        logger.info("building the environment %s", venv.folder)
        venv.install(built)

    def _start_sandbox(self, environment: Environment) -> Sandbox:
        return HarnessProcess(self.python(environment), environment.objects)
