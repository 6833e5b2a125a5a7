"""What all runners share: environments prepared once, and warm sandboxes kept for the next job."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from .. import cache
from ..errors import MachineError
from ..harness.job import Job
from ..harness.records import Report
from ..harness.store import content_name
from ..task.lock import Resolution
from .sandbox import Order, Sandbox
from .wheels import Say, Target, Wheel

RunnerName = Literal["auto", "local", "docker"]


@dataclass(frozen=True)
class Environment:
    """A set of wheels, installed by one runner, with the device that its sandboxes get."""

    key: str
    wheels: tuple[Wheel, ...]
    device: str = "cpu"

    @property
    def objects(self) -> Path:
        return cache.path("objects", self.key)


def _warmth(job: Job) -> set[object]:
    """What a job leaves behind: interpreters with its hash seeds, and perhaps the plain wheel."""
    is_untouched = job.bare or (job.phase == "base" and job.on_wheel and not job.base)
    return {*job.repeats, *((repeat, "wheel") for repeat in job.repeats if is_untouched)}


class Runner(ABC):
    name: str
    no_wheel_remedy: str

    def __init__(self) -> None:
        self.keep_idle = 4
        self._state = threading.Lock()
        self._preparing: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._prepared: dict[str, MachineError | None] = {}
        self._chosen: dict[str, tuple[Wheel, ...]] = {}
        self._idle: list[tuple[Environment, set[object], Sandbox]] = []
        self._open: set[Sandbox] = set()
        self._closed = False

    @property
    @abstractmethod
    def target(self) -> Target: ...

    @property
    @abstractmethod
    def platform(self) -> str:
        """Identifies all that environments are built on."""

    @cached_property
    def toolchain(self) -> str:
        """Identifies the compilers, where `platform` doesn't."""
        return ""

    @abstractmethod
    def has_device(self, device: str) -> bool: ...

    @abstractmethod
    def _install(self, environment: Environment, say: Say) -> None:
        """Build the environment unless it is there."""

    @abstractmethod
    def _start(self, environment: Environment) -> Sandbox: ...

    @abstractmethod
    def run(self, environment: Environment, order: Order, *, fresh: bool = False) -> Report:
        """Do the job. A `fresh` one gets a sandbox that no other job has used or will use."""

    def environment(self, resolution: Resolution, device: str = "cpu") -> Environment:
        pins = resolution.model_dump_json()
        if pins not in self._chosen:
            self._chosen[pins] = self.target.choose(resolution.pins, self.no_wheel_remedy)
        wheels = self._chosen[pins]
        key = content_name("", self.name, self.platform, [wheel.sha256 for wheel in wheels])
        return Environment(key, wheels, device)

    def prepare(self, environment: Environment, say: Say) -> None:
        """Install once. A failure, too, is met only once, however many tasks share it."""
        with self._state:
            turn = self._preparing[environment.key]
        with turn:
            if environment.key not in self._prepared:
                try:
                    with cache.lock(environment.key):
                        self._install(environment, say)
                    self._prepared[environment.key] = None
                except MachineError as error:
                    self._prepared[environment.key] = error
        if failure := self._prepared[environment.key]:
            raise MachineError(str(failure))

    def readiness(self, environment: Environment, job: Job) -> int:
        """How much of the job's start-up the best idle sandbox has already done."""
        with self._state:
            fitting = [warmth for kept, warmth, _ in self._idle if kept == environment]
        return max((len(warmth & _warmth(job)) for warmth in fitting), default=0)

    def close(self) -> None:
        """End every sandbox, busy or not."""
        with self._state:
            self._closed = True
            sandboxes = list(self._open)
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._discard, sandboxes))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _in_sandbox(self, environment: Environment, order: Order, *, fresh: bool) -> Report:
        fresh = fresh or order.job.private
        warmth = _warmth(order.job)
        sandbox = (None if fresh else self._reuse(environment, warmth)) or self._new(environment)
        try:
            report = sandbox.run(order)
        except BaseException:
            self._discard(sandbox)
            raise
        with self._state:
            if not fresh:
                self._idle.append((environment, warmth, sandbox))
            surplus = self._idle.pop(0)[2] if len(self._idle) > self.keep_idle else None
        for spent in filter(None, (surplus, sandbox if fresh else None)):
            self._discard(spent)
        return report

    def _reuse(self, environment: Environment, warmth: set[object]) -> Sandbox | None:
        with self._state:
            fitting = [idle for idle in reversed(self._idle) if idle[0] == environment]
            if not fitting:
                return None
            best = max(fitting, key=lambda idle: len(idle[1] & warmth))
            self._idle.remove(best)
        if best[2].is_alive():
            return best[2]
        self._discard(best[2])
        return self._reuse(environment, warmth)

    def _new(self, environment: Environment) -> Sandbox:
        if not self._closed:
            sandbox = self._start(environment)
            with self._state:
                if not self._closed:
                    self._open.add(sandbox)
                    return sandbox
            sandbox.close()
        raise MachineError("the run was interrupted.")

    def _discard_idle(self, environment: Environment) -> None:
        while sandbox := self._reuse(environment, set()):
            self._discard(sandbox)

    def _discard(self, sandbox: Sandbox) -> None:
        with self._state:
            is_ours = sandbox in self._open
            self._open.discard(sandbox)
        if is_ours:
            sandbox.close()
