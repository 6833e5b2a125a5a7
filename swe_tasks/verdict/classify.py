"""What each test is, given its outcomes. docs/reference/verdicts.md has the same table."""

from collections.abc import Sequence
from typing import Literal

from swe_tasks.harness.contract.report import FAILING, Outcome, RepeatResult

from .models import PhaseOutcomes, TaskResult

Fault = Literal["order-dependent", "regression", "still-failing", "flaky-test"]
Category = Literal["fail-to-pass", "pass-to-pass"] | Fault
PhaseStatus = Literal["passed", "failing", "neutral", "flaky"]

# The faults that are reasons, in the order in which a result gives them. The other is a warning.
REASON_FAULTS: tuple[Fault, ...] = ("flaky-test", "regression", "still-failing")


def phase_status(outcomes: Sequence[Outcome], *, mixed: PhaseStatus) -> PhaseStatus:
    """One status for a test's repeats. `mixed` is the status of failing and neutral ones."""
    if set(outcomes) == {"passed"}:
        return "passed"
    if "passed" in outcomes:
        return "flaky"
    if FAILING.issuperset(outcomes):
        return "failing"
    if FAILING.isdisjoint(outcomes):
        return "neutral"
    return mixed


def classify(outcomes: PhaseOutcomes, *, fails_alone: bool) -> Category | None:
    """A test's category, or None if it counts for nothing."""
    match (
        phase_status(outcomes.base, mixed="neutral"),
        phase_status(outcomes.fixed, mixed="failing"),
    ):
        case ("flaky", _) | (_, "flaky"):
            return "flaky-test"
        case "failing", "passed":
            return "fail-to-pass" if fails_alone else "order-dependent"
        case "passed", "passed":
            return "pass-to-pass"
        case "passed", _:
            return "regression"
        case ("failing", _) | (_, "failing"):
            return "still-failing"
        case _:
            return None


def tabulate(base: list[RepeatResult], fixed: list[RepeatResult]) -> dict[str, PhaseOutcomes]:
    """Every test's outcomes. A file that can't be collected when fixed stands under its path."""
    names: list[str] = []
    for run in (*fixed, *base):
        names += run.tests
    for run in fixed:
        names += run.uncollected
    table = {}
    for test in dict.fromkeys(names):
        after = [run.outcome(test) for run in fixed]
        # A file that can't be collected on the base fails only the tests that run when fixed.
        if phase_status(after, mixed="failing") == "neutral":
            before = [run.tests.get(test, "missing") for run in base]
        else:
            before = [run.outcome(test) for run in base]
        table[test] = PhaseOutcomes(base=before, fixed=after)
    return table


def fails_alone(test: str, base: list[RepeatResult]) -> bool:
    """Whether a test that fails on the base also does so when it runs alone."""
    for run in base:
        # A test whose file could not be collected was tried alone by that file's path.
        tried = test if test in run.tests else run.uncollected_above(test)
        if tried in run.not_failing_alone:
            return False
    return True


def tests_at_fault(result: TaskResult) -> list[str]:
    """The tests that the result's reasons are about, in the order of `result.tests`."""
    codes = {reason.code for reason in result.reasons}
    faults = [fault for fault in REASON_FAULTS if fault in codes]
    # Whether a test fails alone makes no difference to these faults.
    return [
        test
        for test, outcomes in result.tests.items()
        if classify(outcomes, fails_alone=True) in faults
    ]
