"""What each test is, given its outcomes. docs/reference/verdicts.md has the same table."""

from collections.abc import Sequence
from typing import Literal

from swe_tasks.harness.contract.report import FAILING, SESSION, Outcome, RepeatResult

from .models import PhaseOutcomes, TaskResult

Fault = Literal[
    "order-dependent", "renamed-id", "unstable-id", "regression", "still-failing", "flaky-test"
]
Category = Literal["fail-to-pass", "pass-to-pass"] | Fault
PhaseStatus = Literal["passed", "failing", "neutral", "flaky"]

# The faults that are reasons, in the order in which a result gives them. The others are warnings.
REASON_FAULTS: tuple[Fault, ...] = ("flaky-test", "regression", "still-failing")
WARNING_FAULTS: tuple[Fault, ...] = ("order-dependent", "renamed-id", "unstable-id")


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


def classify(outcomes: PhaseOutcomes, *, is_order_dependent: bool = False) -> Category | None:
    """A test's category, or None if it counts for nothing. An order-dependent test is also P2P."""
    match (
        phase_status(outcomes.base, mixed="neutral"),
        phase_status(outcomes.fixed, mixed="failing"),
    ):
        case ("flaky", _) | (_, "flaky"):
            return "flaky-test"
        case "failing", "passed":
            return "order-dependent" if is_order_dependent else "fail-to-pass"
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
        if phase_status(after, mixed="failing") == "neutral" and not test.endswith(SESSION):
            before = [run.tests.get(test, "missing") for run in base]
        else:
            before = [run.outcome(test) for run in base]
        table[test] = PhaseOutcomes(base=before, fixed=after)
    return table


def tests_at_fault(result: TaskResult) -> list[str]:
    """The tests that the result's reasons are about, in the order of `result.tests`."""
    codes = {reason.code for reason in result.reasons}
    faults = [fault for fault in REASON_FAULTS if fault in codes]
    return [
        test
        for test, outcomes in result.tests.items()
        if classify(outcomes) in faults and test not in result.changing_ids
    ]
