"""Keep sandboxes for the next job, which then skips their start-up, and end them all at last."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.job import Job
from swe_tasks.harness.contract.report import JobReport

from .environment import Environment
from .sandbox import JobRequest, Sandbox

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 1  # between fresh jobs that do not follow each other at once


@dataclass(frozen=True)
class _IdleSandbox:
    sandbox: Sandbox
    environment: Environment
    reuse_keys: set[object]  # of the start-up that its jobs have left behind

    def score(self, wanted_keys: set[object]) -> int:
        return len(self.reuse_keys & wanted_keys)


class SandboxPool:
    """The sandboxes of one runner. Any thread may call it.

    A sandbox is reused only in its own environment, and never after a job has raised in it.
    A spare is one that is started ahead of a fresh job. It has seen no patch, and run no test.
    """

    def __init__(self, start_sandbox: Callable[[Environment], Sandbox]) -> None:
        self.max_idle = 4  # and as many spares
        self.wants_spare: Callable[[], bool] = lambda: False  # asked around each fresh job
        self._start_sandbox = start_sandbox
        self._chores = ThreadPoolExecutor()  # start and end sandboxes that no job waits for
        self._last_fresh_end = -math.inf
        self._lock = threading.Lock()  # guards the four below
        self._idle: list[_IdleSandbox] = []  # the one that has waited longest is first
        self._spares: dict[Environment, Future[Sandbox]] = {}  # the oldest is first
        self._open: set[Sandbox] = set()  # idle, spare or busy
        self._closed = False

    def run(self, environment: Environment, request: JobRequest, *, fresh: bool) -> JobReport:
        """Do the job in the idle sandbox that suits it best, or else in a new one."""
        request.cancellation.check()
        if fresh or request.job.copy_site_packages:
            return self._run_fresh(environment, request)
        reuse_keys = _reuse_keys(request.job)
        idle = self._take_idle(environment, reuse_keys)
        if idle:
            logger.info("reusing the sandbox in %s", idle.sandbox)
            sandbox = idle.sandbox
            reuse_keys |= {key for key in idle.reuse_keys if isinstance(key, int)}
        else:
            sandbox = self._start(environment)
        report = self._run_in(sandbox, request)
        self._keep(_IdleSandbox(sandbox, environment, reuse_keys))
        return report

    def reuse_score(self, environment: Environment, job: Job) -> int:
        """How much of the job's start-up the best idle sandbox has already done."""
        wanted_keys = _reuse_keys(job)
        with self._lock:
            candidates = self._idle_in(environment)
        return max((idle.score(wanted_keys) for idle in candidates), default=0)

    def end_idle(self, environment: Environment) -> None:
        """End the idle sandboxes of one environment, and its spare."""
        while idle := self._take_idle(environment, set()):
            self._end(idle.sandbox)
        spare = self._take_spare(environment)
        if spare:
            self._end(spare)

    def close(self) -> None:
        """End every sandbox, busy or not, and start no more."""
        with self._lock:
            self._closed = True
            self._idle.clear()
            self._spares.clear()
            sandboxes = list(self._open)
        with ThreadPoolExecutor() as threads:
            list(threads.map(self._end, sandboxes))
        self._chores.shutdown()

    def _run_fresh(self, environment: Environment, request: JobRequest) -> JobReport:
        has_paused = time.monotonic() > self._last_fresh_end + _PAUSE_SECONDS
        sandbox = None
        if not request.job.copy_site_packages:
            sandbox = self._take_spare(environment)
        sandbox = sandbox or self._start(environment)
        if not has_paused:  # or else the spare can wait for the next pause, and slow no job down
            self._add_spare(environment, request)
        report = self._run_in(sandbox, request)
        self._last_fresh_end = time.monotonic()
        self._end_later(sandbox)
        self._add_spare(environment, request)
        return report

    def _run_in(self, sandbox: Sandbox, request: JobRequest) -> JobReport:
        logger.info("%s starts in %s", request, sandbox)
        started = time.monotonic()
        try:
            report = sandbox.run(request)
        except BaseException:
            logger.info("%s broke off after %.1f s", request, time.monotonic() - started)
            self._end(sandbox)
            raise
        logger.info("%s took %.1f s", request, time.monotonic() - started)
        return report

    def _idle_in(self, environment: Environment) -> list[_IdleSandbox]:
        """The environment's idle sandboxes, the last used first. The caller holds the lock."""
        return [idle for idle in reversed(self._idle) if idle.environment == environment]

    def _take_idle(self, environment: Environment, wanted_keys: set[object]) -> _IdleSandbox | None:
        """Take out the best idle sandbox that is still alive, if there is one."""
        while True:
            with self._lock:
                candidates = self._idle_in(environment)
                if not candidates:
                    return None
                best = max(candidates, key=lambda idle: idle.score(wanted_keys))
                self._idle.remove(best)
            if best.sandbox.is_alive():
                return best
            self._end(best.sandbox)

    def _keep(self, idle: _IdleSandbox) -> None:
        """Add an idle sandbox. If that makes too many, end the one that has waited longest."""
        with self._lock:
            if self._closed:  # `close` has ended it
                return
            self._idle.append(idle)
            if len(self._idle) <= self.max_idle:
                return
            oldest = self._idle.pop(0)
        self._end_later(oldest.sandbox)

    def _add_spare(self, environment: Environment, request: JobRequest) -> None:
        """Start a spare for jobs like `request`, if one is wanted and the environment has none."""
        if request.job.copy_site_packages or not self.wants_spare():
            return
        with self._lock:
            if self._closed or environment in self._spares:
                return
            self._spares[environment] = self._chores.submit(self._warm_up, environment, request)
            if len(self._spares) > self.max_idle:
                oldest = self._spares.pop(next(iter(self._spares)))
                self._chores.submit(lambda: self._end(oldest.result()))

    def _warm_up(self, environment: Environment, request: JobRequest) -> Sandbox:
        sandbox = self._start(environment)
        self._run_in(sandbox, request.warming_up())
        return sandbox

    def _take_spare(self, environment: Environment) -> Sandbox | None:
        """Take out the environment's spare once it is ready, if it has one that is alive."""
        with self._lock:
            spare = self._spares.pop(environment, None)
        # If it has failed, the job will meet the same fault in a sandbox of its own, and report it.
        if spare is None or spare.exception():
            return None
        sandbox = spare.result()
        if sandbox.is_alive():
            logger.info("taking the spare sandbox in %s", sandbox)
            return sandbox
        self._end(sandbox)
        return None

    def _start(self, environment: Environment) -> Sandbox:
        if self._closed:
            raise MachineError("the run was interrupted.")
        sandbox = self._start_sandbox(environment)
        logger.info("started a sandbox in %s, with the environment %s", sandbox, environment.key)
        with self._lock:
            if not self._closed:
                self._open.add(sandbox)
                return sandbox
        sandbox.close()  # the pool was closed while it started
        raise MachineError("the run was interrupted.")

    def _end_later(self, sandbox: Sandbox) -> None:
        with self._lock:
            if not self._closed:  # or else `close` ends it
                self._chores.submit(self._end, sandbox)

    def _end(self, sandbox: Sandbox) -> None:
        """Close a sandbox, unless another thread has got there first."""
        with self._lock:
            if sandbox not in self._open:
                return
            self._open.remove(sandbox)
        sandbox.close()
        logger.info("ended the sandbox in %s", sandbox)


def _reuse_keys(job: Job) -> set[object]:
    """A key for each piece of start-up that a job needs, and leaves behind for the next.

    Each repeat's number stands for an interpreter with that hash seed, which outlasts later jobs.
    It may have the plain wheel loaded. An origin stands for its files in the tree.
    """
    keys: set[object] = set(job.repeats)
    if job.origin:
        keys.add(job.origin)
    base_is_the_wheel = job.phase == "base" and job.snapshot_is_runtime_wheel and not job.base
    if job.unpatched_wheel or base_is_the_wheel:
        keys.update((repeat, "wheel") for repeat in job.repeats)
    return keys
