"""Run the harness in containers: one image for each runtime, shared by its tasks."""

import logging
import threading
from functools import cached_property

from swe_tasks.harness.contract.report import JobReport
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.pins import resolve
from swe_tasks.runners.runner import Runner
from swe_tasks.runners.sandbox import JobRequest, Sandbox
from swe_tasks.runners.wheels import ProgressFn, PythonPlatform, Wheel
from swe_tasks.task.lock import Interpreter

from .container import Container, memory_limit, sweep_containers
from .engine import connect, talking_to_engine
from .images import Images

logger = logging.getLogger(__name__)


def make_runner(progress: ProgressFn) -> Runner:
    """Make this module's runner, for `choose.make_runner`."""
    return DockerRunner(progress)


class DockerRunner(Runner):
    """Runs tests in containers. Without an engine or a base image, it raises `MachineError`."""

    no_wheel_remedy = "Name a base image with another Python in SWE_TASKS_BASE_IMAGE."

    def __init__(self, progress: ProgressFn) -> None:
        super().__init__()
        self._progress = progress
        self._warnings_lock = threading.Lock()
        self._warnings_shown: set[str] = set()
        self.client = connect()
        with talking_to_engine():
            self.images = Images(self.client, progress)
            sweep_containers(self.client)

    @cached_property
    def python_platform(self) -> PythonPlatform:
        with talking_to_engine():
            return self.images.python_platform()

    @property
    def platform(self) -> str:
        return self.images.identity

    def describe(self) -> str:
        memory_limit()  # no task can run if it is no size
        with talking_to_engine():
            engine = self.client.version()
        return (
            f"engine {engine['Version']} (API {engine['ApiVersion']}), "
            f"base image {self.images.base} with Python {self.python_platform.python}"
        )

    def has_device(self, device: str) -> bool:
        if device != "cuda":
            return device == "cpu"
        with talking_to_engine():
            return "nvidia" in self.client.info().get("Runtimes", {})

    def run(
        self, environment: Environment, request: JobRequest, *, fresh: bool = False
    ) -> JobReport:
        """Do the job. If its tests try to write into the read-only image, rerun it on a copy."""
        self.prepare(environment, request.progress)
        report = self.sandboxes.run(environment, request, fresh=fresh)
        if not report.was_refused_a_write:
            return report
        logger.info("a test was refused a write, so %s runs again on a copy", request)
        return self.sandboxes.run(environment, request.on_copy_of_site_packages(), fresh=True)

    def close(self) -> None:
        super().close()
        self.client.close()

    def _install(self, environment: Environment, progress: ProgressFn) -> None:
        """Wheels are fetched on the host, so building the image needs no package index."""
        tag = self.images.runtime_tag(environment)
        with talking_to_engine():
            if self.images.id_of(tag):
                logger.info("reusing the image %s", tag)
                return
        wheels = [*environment.wheels, *self.fetch_wheels(environment, progress)]
        pip = self._pip_for(environment.interpreter, progress) if environment.interpreter else None
        progress("building the image")
        with talking_to_engine():
            self.images.build_runtime(environment, wheels, pip)

    def _pip_for(self, interpreter: Interpreter, progress: ProgressFn) -> Wheel:
        """The newest pip that runs on a task's own Python."""
        environment = self.environment(resolve(["pip"], None, interpreter=interpreter))
        self.fetch_wheels(environment, progress)
        return environment.wheels[0]

    def _start_sandbox(self, environment: Environment) -> Sandbox:
        with talking_to_engine():
            container = Container(self.client, self.images.runtime_tag(environment), environment)
        for warning in container.warnings:
            self._warn_once(warning)
        return container

    def _warn_once(self, warning: str) -> None:
        with self._warnings_lock:
            if warning in self._warnings_shown:
                return
            self._warnings_shown.add(warning)
        self._progress(f"Warning from the Docker engine: {warning}")
