"""One run's runner and cores, shared by all of its tasks."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import NamedTuple, Self, TypeVar

from .. import cache
from ..errors import UsageError
from ..harness.records import Report
from ..runners.choose import choose_runner, usable_cores
from ..runners.runner import Environment, RunnerName
from ..runners.sandbox import Order

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Takes a task's id, or "" for the run as a whole, and what is going on with it.
Progress = Callable[[str, str], None]


def silent(task: str, text: str) -> None:
    """The `Progress` of a caller who doesn't watch."""


class _Waiting(NamedTuple):
    environment: Environment
    order: Order
    fresh: bool
    report: Future[Report]


class Session:
    """Leaving it ends every sandbox, also after Ctrl-C."""

    def __init__(
        self, runner: RunnerName = "auto", jobs: int | None = None, progress: Progress = silent
    ) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError(f"jobs must be at least 1, not {jobs}.")
        cache.sweep()
        self.progress = progress
        self.jobs = jobs or usable_cores()
        self.runner = choose_runner(runner, lambda text: progress("", text))
        self.runner.keep_idle = 2 * self.jobs
        self._waiting: list[_Waiting] = []
        self._choosing = threading.Lock()
        self._cores = ThreadPoolExecutor(self.jobs)
        # One more than the cores, so that the next task is ready when a core comes free.
        self._tasks = ThreadPoolExecutor(self.jobs + 1)

    def submit(
        self, environment: Environment, order: Order, *, fresh: bool = False
    ) -> Future[Report]:
        self.runner.prepare(environment, order.say)
        waiting = _Waiting(environment, order, fresh, Future())
        with self._choosing:
            self._cores.submit(self._run_readiest)
            self._waiting.append(waiting)
        return waiting.report

    def each(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        """The results of `work`, in the order in which they come."""
        for future in as_completed([self._tasks.submit(work, item) for item in items]):
            yield future.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for pool in (self._tasks, self._cores):
            pool.shutdown(wait=False, cancel_futures=True)
        with self._choosing:
            while self._waiting:
                self._waiting.pop().report.cancel()
        self.runner.close()

    def _run_readiest(self) -> None:
        """Take the job that an idle sandbox is warm for. Only a few tasks wait, so none starves."""
        with self._choosing:
            if not self._waiting:
                return
            ready = [self.runner.readiness(w.environment, w.order.job) for w in self._waiting]
            environment, order, fresh, report = self._waiting.pop(ready.index(max(ready)))
        try:
            report.set_result(self.runner.run(environment, order, fresh=fresh))
        except Exception as error:
            report.set_exception(error)
