"""The table that reviewers expect: both phases against the P2P and F2P tests."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ..harness.job import Phase
from ..harness.records import FAILING, Outcome, worst
from .models import TaskResult

PHASE_NAMES: dict[Phase, str] = {
    "base": "Base + test patch",
    "fixed": "Base + test patch + solution",
}


class Row(NamedTuple):
    phase: str
    pass_to_pass: str
    fail_to_pass: str


def matrix(*results: TaskResult) -> list[Row]:
    """A column holds the tests that should be of its kind, so that those that fall short show."""
    rows = []
    for phase, name in PHASE_NAMES.items():
        passing: list[Outcome] = []
        failing: list[Outcome] = []
        for result in results:
            counted = set(result.fail_to_pass)
            for test, outcomes in result.tests.items():
                outcome = worst(getattr(outcomes, phase))
                if "passed" in outcomes.base:
                    passing.append(outcome)
                elif test in counted or not FAILING.isdisjoint(outcomes.fixed):
                    failing.append(outcome)
        rows.append(Row(name, _tally(passing), _tally(failing)))
    return rows


def _tally(outcomes: Iterable[Outcome]) -> str:
    return ", ".join(f"{n} {outcome}" for outcome, n in Counter(outcomes).most_common()) or "none"
