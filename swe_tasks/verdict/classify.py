"""What each test is, given its outcomes. docs/verdicts.md has the same table."""

from collections.abc import Sequence
from typing import Literal

from ..harness.records import FAILING, Outcome, Run
from .models import Outcomes

Kind = Literal[
    "fail-to-pass", "pass-to-pass", "order-dependent", "regression", "still-failing", "flaky-test"
]
State = Literal["passed", "failing", "neutral", "flaky"]


def state(outcomes: Sequence[Outcome], *, mixed: State) -> State:
    """The repeats taken together. `mixed` is what failing and neutral ones make."""
    if "passed" in outcomes:
        return "passed" if set(outcomes) == {"passed"} else "flaky"
    if FAILING.issuperset(outcomes):
        return "failing"
    return "neutral" if FAILING.isdisjoint(outcomes) else mixed


def classify(outcomes: Outcomes, *, fails_alone: bool) -> Kind | None:
    """None for a test that counts for nothing."""
    match state(outcomes.base, mixed="neutral"), state(outcomes.fixed, mixed="failing"):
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


def tabulate(base: list[Run], fixed: list[Run]) -> dict[str, Outcomes]:
    """Every test's outcomes. A file that can't be collected when fixed stands under its path."""
    names = [test for run in (*fixed, *base) for test in run.tests]
    names += [path for run in fixed for path in run.uncollected]
    table = {}
    for test in dict.fromkeys(names):
        after = [run.outcome(test) for run in fixed]
        # A file that can't be collected on the base fails only the tests that run when fixed.
        runs_later = state(after, mixed="failing") != "neutral"
        before = [
            run.outcome(test) if runs_later else run.tests.get(test, "missing") for run in base
        ]
        table[test] = Outcomes(base=before, fixed=after)
    return table


def fails_alone(test: str, base: list[Run]) -> bool:
    return not any(
        (test if test in run.tests else run.uncollected_above(test)) in run.not_failing_alone
        for run in base
    )
