"""One run's runner and cores, shared by all of its tasks."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from swe_tasks import cache
from swe_tasks.errors import UsageError
from swe_tasks.harness.contract.report import JobReport
from swe_tasks.runners.choose import choose_runner, usable_cores
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.names import RunnerName
from swe_tasks.runners.sandbox import JobRequest

logger = logging.getLogger(__name__)

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Takes a task's id, or "" for the run as a whole, and what is going on with it.
TaskProgressFn = Callable[[str, str], None]


def silent(task: str, text: str) -> None:
    """The `TaskProgressFn` of a caller who doesn't watch."""


@dataclass(frozen=True, eq=False)
class _WaitingJob:
    """A job that waits for a core."""

    environment: Environment
    request: JobRequest
    fresh: bool
    alone: bool
    report: Future[JobReport]


class Session:
    """Runs tasks on threads, and at most `jobs` of their jobs at a time.

    Closing it, or leaving its `with` block, ends every sandbox, also after Ctrl-C.
    """

    def __init__(
        self,
        runner: RunnerName = "auto",
        jobs: int | None = None,
        progress: TaskProgressFn = silent,
        *,
        worker_host: str = "",
        keeps_spares: bool = False,
    ) -> None:
        """`worker_host` names this machine, if the session works for a client on another.

        With `keeps_spares`, a core that would be idle starts the sandbox of the next fresh job.
        """
        if jobs is not None and jobs < 1:
            raise UsageError(f"jobs must be at least 1, not {jobs}.")
        cache.sweep()
        self.progress = progress
        self.worker_host = worker_host
        self.jobs = jobs or usable_cores()
        self.runner = choose_runner(runner, lambda text: progress("", text))
        self.runner.sandboxes.max_idle = 2 * self.jobs
        if keeps_spares:
            self.runner.sandboxes.wants_spare = self._has_time_for_a_spare
        self._lock = threading.Lock()  # guards the two below
        self._waiting: list[_WaitingJob] = []
        self._running: list[_WaitingJob] = []
        self._cores = threading.Semaphore(self.jobs)
        self._turn = threading.Lock()  # held while a job gathers its cores
        self._job_threads = ThreadPoolExecutor(self.jobs)
        # One more than the cores, so that the next task is ready when a core comes free.
        self._task_threads = ThreadPoolExecutor(self.jobs + 1)
        logger.info("the limit of jobs at a time is %d", self.jobs)

    def submit(
        self,
        environment: Environment,
        request: JobRequest,
        *,
        fresh: bool = False,
        alone: bool = False,
    ) -> Future[JobReport]:
        """Install the environment, and queue the job.

        A `fresh` one gets a sandbox of its own. While one runs `alone`, no other does.
        """
        self.runner.prepare(environment, request.progress)
        waiting = _WaitingJob(environment, request, fresh, alone, Future())
        logger.debug("%s waits for a core", request)
        with self._lock:
            self._job_threads.submit(self._run_next_job)
            self._waiting.append(waiting)
        return waiting.report

    def map_unordered(
        self, work: Callable[[_Item], _Result], items: Iterable[_Item]
    ) -> Iterator[_Result]:
        """Call `work` with each item on the tasks' threads, and yield the results as they come."""
        futures = [self._task_threads.submit(work, item) for item in items]
        for future in as_completed(futures):
            yield future.result()

    def close(self) -> None:
        """Cancel the tasks and jobs that have not started, and end every sandbox."""
        self._task_threads.shutdown(wait=False, cancel_futures=True)
        self._job_threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            for waiting in self._waiting:
                waiting.report.cancel()
            self._waiting.clear()
        self.runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_next_job(self) -> None:
        """Run the waiting job that an idle sandbox is best prepared for, or else the oldest.

        Only a few tasks wait at a time, so none starves.
        """
        with self._lock:
            if not self._waiting:  # the session has been closed
                return
            job = max(self._waiting, key=self._rank)
            self._waiting.remove(job)
            self._running.append(job)
            idle_cores = max(self.jobs - len(self._running) - len(self._waiting), 0)
        request = replace(job.request, job=replace(job.request.job, idle_cores=idle_cores))
        cores = self.jobs if job.alone else 1
        with self._turn:
            for _ in range(cores):
                self._cores.acquire()
        try:
            job.report.set_result(self.runner.run(job.environment, request, fresh=job.fresh))
        except Exception as error:
            job.report.set_exception(error)
        finally:
            self._cores.release(cores)
            with self._lock:
                self._running.remove(job)

    def _rank(self, waiting: _WaitingJob) -> tuple[int, bool]:
        """The higher, the sooner. A job that a busy sandbox will suit had better wait for that."""
        job = waiting.request.job
        score = self.runner.sandboxes.reuse_score(waiting.environment, job)
        suits_a_busy_one = not waiting.fresh and any(
            (other.environment, other.request.job.repeats) == (waiting.environment, job.repeats)
            for other in self._running
        )
        return score, not suits_a_busy_one

    def _has_time_for_a_spare(self) -> bool:
        with self._lock:
            return not self._waiting and not any(job.alone for job in self._running)
