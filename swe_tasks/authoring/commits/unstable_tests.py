"""Which flaky tests a new task may ignore, as the change is not to blame for them."""

from swe_tasks.harness.contract.report import Outcome
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.verdict.classify import classify, phase_status
from swe_tasks.verdict.models import TaskResult

_FURTHER_RUNS = 8  # of the base, for a test that has been flaky only with the solution


def unstable_before(prepared: PreparedTask, result: TaskResult, most: int) -> dict[str, str]:
    """The cause for each flaky test. Empty unless ignoring them all is fair, and they are few.

    It is fair for a test that the test patch leaves alone, and that is flaky on the base. One
    that is steady there shows a fault of the solution.
    """
    on_base: dict[str, list[Outcome]] = {}
    for test, outcomes in result.tests.items():
        if classify(outcomes) == "flaky-test" and test not in result.changing_ids:
            on_base[test] = list(outcomes.base)
    if len(on_base) > most or not all(map(prepared.id_before_test_patch, on_base)):
        return {}
    if not _are_all_flaky(on_base):
        prepared.progress("checking whether the flaky tests are flaky on the base too")
        _add_further_runs(prepared, on_base)
    if not _are_all_flaky(on_base):
        return {}
    causes = {}
    for test, runs in on_base.items():
        passes = runs.count("passed")
        causes[test] = f"It is flaky before the change too: it passed {passes} of {len(runs)} runs."
    return causes


def _are_all_flaky(outcomes: dict[str, list[Outcome]]) -> bool:
    return all(phase_status(runs, mixed="neutral") == "flaky" for runs in outcomes.values())


def _add_further_runs(prepared: PreparedTask, on_base: dict[str, list[Outcome]]) -> None:
    """Run the base again, with other hash seeds, until the tests have all shown to be flaky."""
    first = 1 + max(len(runs) for runs in on_base.values())
    fix = prepared.apply(prepared.task.solution)
    for repeat in range(first, first + _FURTHER_RUNS):
        for run in prepared.submit(prepared.job("base", fix, [repeat])).result().runs:
            for test, runs in on_base.items():
                runs.append(run.outcome(test))
        if _are_all_flaky(on_base):
            return
