"""Run the harness in containers: one image for each runtime, shared by its tasks."""

from dataclasses import replace
from functools import cached_property

from ...harness.records import Report
from ..runner import Environment, Runner
from ..sandbox import Order, Sandbox
from ..wheels import Say, Target
from .container import Container, sweep_containers
from .engine import connect, talking_to_engine
from .images import Images


class DockerRunner(Runner):
    name = "docker"
    no_wheel_remedy = "Name a base image with another Python in SWE_TASKS_BASE_IMAGE."

    def __init__(self, say: Say) -> None:
        super().__init__()
        self.client = connect()
        with talking_to_engine():
            self.images = Images(self.client, say)
            sweep_containers(self.client)

    @cached_property
    def target(self) -> Target:
        with talking_to_engine():
            return self.images.target()

    @property
    def platform(self) -> str:
        return self.images.identity

    def has_device(self, device: str) -> bool:
        if device != "cuda":
            return device == "cpu"
        with talking_to_engine():
            return "nvidia" in self.client.info().get("Runtimes", {})

    def run(self, environment: Environment, order: Order, *, fresh: bool = False) -> Report:
        """The image is read-only. Tests that must write into a package get a private copy of it."""
        self.prepare(environment, order.say)
        report = self._in_sandbox(environment, order, fresh=fresh)
        if report.was_refused_a_write:
            private = replace(order, job=replace(order.job, private=True))
            return self._in_sandbox(environment, private, fresh=True)
        return report

    def _install(self, environment: Environment, say: Say) -> None:
        with talking_to_engine():
            self.images.build_runtime(environment, self.target, say)

    def _start(self, environment: Environment) -> Sandbox:
        with talking_to_engine():
            return Container(self.client, self.images.runtime_tag(environment), environment)
