"""Run a job again, with no other beside it, if its result may be due to a crowded machine."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

from swe_tasks.harness.contract.job import Job
from swe_tasks.harness.contract.report import FAILING, JobReport, RepeatResult
from swe_tasks.runners.environment import Environment

from .prepared_task import PreparedTask

logger = logging.getLogger(__name__)

_PORT_IN_USE = re.compile(r"address already in use|EADDRINUSE", re.IGNORECASE)


class StartedJob:
    """A job that has been queued, by default in the task's own environment."""

    def __init__(
        self,
        prepared: PreparedTask,
        job: Job,
        environment: Environment | None = None,
        *,
        fresh: bool = False,
    ) -> None:
        self._prepared = prepared
        self._job = job
        self._environment = environment
        self._first_try = prepared.submit(job, environment, fresh=fresh)

    def wait(self) -> None:
        """Wait for the first try to end, without raising."""
        self._first_try.exception()

    def report(
        self, earlier: Sequence[JobReport] = (), short_timeout: float | None = None
    ) -> JobReport:
        """The job's report. What the phase's `earlier` reports show is not tried again.

        In a second try, the `short_timeout` holds only once a test has hung for the whole timeout.
        """
        report = self._first_try.result()
        confirmed = set()
        for other in earlier:
            confirmed |= _doubts(self._job, other)
        doubts = _doubts(self._job, report) - confirmed
        if not doubts:
            return report
        logger.info("%s: running a job again alone, for %s", self._prepared.task.id, min(doubts))
        self._prepared.progress("testing again, with no other job beside it")
        job = replace(self._job, short_timeout=short_timeout, starts_short=False)
        return self._prepared.submit(job, self._environment, fresh=True, alone=True).result()


def port_in_use(run: RepeatResult) -> str | None:
    """A test or a file that has failed because a port was taken, if there is one."""
    for test in _failures(run):
        if _PORT_IN_USE.search(run.detail(test)):
            return test
    return None


def _doubts(job: Job, report: JobReport) -> set[str]:
    """What in a report other jobs may have caused."""
    doubts = set()
    if report.met_a_limit:
        doubts.add("a limit of the machine")
    # A second try holds up all other jobs, and models' patches often hang.
    doubts_timeouts = job.limits.stop_at == "never" or report.was_crowded
    if doubts_timeouts and report.ran_out_of_time:
        doubts.add("the limit on its time")
    for run in report.runs:
        if doubts_timeouts:
            doubts.update(f"the timeout of {test}" for test in run.timeouts)
        failures = _failures(run)
        if run.script_failure:
            failures.append("the script")
        # A server in another process says so only in the log.
        if run.used_shared_network or _PORT_IN_USE.search(run.log):
            doubts.update(f"the ports of {test}" for test in failures)
    return doubts


def _failures(run: RepeatResult) -> list[str]:
    failed_tests = [test for test, outcome in run.tests.items() if outcome in FAILING]
    return [*failed_tests, *run.uncollected]
