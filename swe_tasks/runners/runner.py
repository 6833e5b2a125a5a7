"""The base class of runners: what a backend must do, and environments that are installed once."""

import copy
import math
import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import asdict, replace
from functools import cached_property
from typing import NamedTuple, Self

from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.harness.contract.report import JobReport
from swe_tasks.task.lock import Interpreter, Resolution

from .environment import Environment
from .interpreters import for_machine, pin_interpreter
from .pins import resolve
from .pool import SandboxPool
from .sandbox import JobRequest, Sandbox
from .source_builds import SourceBuilder
from .terms import Terms
from .wheels import ProgressFn, PythonPlatform, Wheel, download

_RETRY_SECONDS = 30  # after which an install that has failed is tried again


class _Install(NamedTuple):
    """What has come of installing an environment."""

    error: MachineError | None
    expires: float


class Runner(ABC):
    """A place to run jobs. A backend sets `no_wheel_remedy`, and writes the abstract methods."""

    no_wheel_remedy: str  # what to do if a pin has no wheel for this runner's Python

    def __init__(self) -> None:
        self.sandboxes = SandboxPool(self._start_or_forget)
        self.source_builder = SourceBuilder(self.environment, self.run)
        self._environments: dict[str, Environment] = {}  # by their resolution
        self._lock = threading.Lock()  # guards `_install_locks`
        # These two are by environment key.
        self._install_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._installs: dict[str, _Install] = {}

    @property
    def name(self) -> str:
        """The name that `--runner` takes, which is that of the backend's module or package."""
        return type(self).__module__.removeprefix(f"{__package__}.").partition(".")[0]

    @property
    @abstractmethod
    def python_platform(self) -> PythonPlatform:
        """The Python that runs in the sandboxes, for which wheels are chosen."""

    @property
    @abstractmethod
    def platform(self) -> str:
        """A text that identifies all that environments are built on. It goes into their keys."""

    @cached_property
    def toolchain(self) -> str:
        """A text that identifies the compilers, where `platform` doesn't."""
        return ""

    @abstractmethod
    def describe(self) -> str:
        """One line on what the runner has found here, for `doctor`."""

    @abstractmethod
    def has_device(self, device: str) -> bool:
        """Whether sandboxes can use a device such as `cpu` or `cuda`."""

    @abstractmethod
    def run(
        self, environment: Environment, request: JobRequest, *, fresh: bool = False
    ) -> JobReport:
        """Do the job. A `fresh` one gets a sandbox that no other job has used or will use.

        A backend calls `prepare` and `sandboxes.run`, and deals with tests that write into the
        environment.
        """

    @abstractmethod
    def _install(self, environment: Environment, progress: ProgressFn) -> None:
        """Build the environment, unless an earlier run has."""

    @abstractmethod
    def _start_sandbox(self, environment: Environment) -> Sandbox:
        """Start the harness in an environment that is installed."""

    def environment(self, resolution: Resolution, device: str = "cpu") -> Environment:
        """Describe the environment that the pins come to on this runner. Nothing is installed."""
        text = resolution.model_dump_json()
        if text not in self._environments:
            self._environments[text] = self._describe_environment(resolution)
        return replace(self._environments[text], device=device)

    def resolve(
        self, requirements: list[str], implied: list[str] | None, terms: Terms
    ) -> Resolution:
        """Pin requirements as `pins.resolve` does, with a task's own Python and with sources."""
        interpreter = None
        if terms.python:
            interpreter = pin_interpreter(terms.python, self.python_platform.machine)
        return resolve(requirements, implied, terms, interpreter, self.source_builder.read)

    def target(self, interpreter: Interpreter | None) -> PythonPlatform:
        """What wheels are chosen for, in an environment with this interpreter."""
        if interpreter is None:
            return self.python_platform
        return replace(self.python_platform, python=interpreter.version)

    def fetch_wheels(self, environment: Environment, progress: ProgressFn) -> list[Wheel]:
        """Download the environment's wheels, and return those that are built from its sources."""
        download(environment.wheels, self.target(environment.interpreter), progress)
        return [
            self.source_builder.wheel(pin, environment.interpreter, progress)
            for pin in environment.sources
        ]

    def prepare(self, environment: Environment, progress: ProgressFn) -> None:
        """Install the environment. All tasks that share it get the result of one try."""
        with self._lock:
            install_lock = self._install_locks[environment.key]
        with install_lock:
            install = self._installs.get(environment.key)
            if install is None or time.monotonic() > install.expires:
                install = self._try_install(environment, progress)
                self._installs[environment.key] = install
        if install.error is not None:
            raise copy.copy(install.error)  # threads must not share one traceback

    def close(self) -> None:
        """End every sandbox, busy or not."""
        self.sandboxes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _describe_environment(self, resolution: Resolution) -> Environment:
        interpreter = resolution.interpreter
        if interpreter:
            interpreter = for_machine(interpreter, self.python_platform.machine)
        target = self.target(interpreter)
        wheels = target.choose(resolution.pins, self.no_wheel_remedy)
        sources = tuple(pin for pin in resolution.pins if pin.source and target.needs(pin))
        inputs: list[object] = [wheel.sha256 for wheel in wheels]
        inputs += [pin.model_dump() for pin in sources]
        if interpreter:
            inputs.append(interpreter.packages)
        key = content_hash("", self.name, self.platform, asdict(target), inputs)
        return Environment(key, wheels, "cpu", interpreter, sources)

    def _try_install(self, environment: Environment, progress: ProgressFn) -> _Install:
        try:
            with cache.lock(environment.key):  # other processes share the cache
                self._install(environment, progress)
        except MachineError as error:
            return _Install(error, time.monotonic() + _RETRY_SECONDS)
        return _Install(None, math.inf)

    def _start_or_forget(self, environment: Environment) -> Sandbox:
        """Start a sandbox. If that fails, its image or folder may be gone, so look again later."""
        try:
            return self._start_sandbox(environment)
        except (MachineError, OSError):
            self._installs.pop(environment.key, None)
            raise
