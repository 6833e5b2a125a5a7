"""The table that reviewers expect: both phases against the P2P and F2P tests."""

from collections import Counter
from typing import NamedTuple

from swe_tasks.harness.contract.job import Phase
from swe_tasks.harness.contract.report import FAILING, worst

from .models import PhaseOutcomes, TaskResult

PHASE_NAMES: dict[Phase, str] = {
    "base": "Base + test patch",
    "fixed": "Base + test patch + solution",
}


class Row(NamedTuple):
    """A phase, and a tally of the outcomes of each kind of test in it."""

    phase: str
    pass_to_pass: str
    fail_to_pass: str


def matrix(*results: TaskResult) -> list[Row]:
    """A row for each phase, over the tests of all the results.

    A column holds the tests that should be of its kind, so that those that fall short show.
    """
    should_be_p2p: list[PhaseOutcomes] = []
    should_be_f2p: list[PhaseOutcomes] = []
    for result in results:
        fail_to_pass = set(result.fail_to_pass)
        pass_to_pass = set(result.pass_to_pass)  # one that is order-dependent fails on the base
        changing_ids = set(result.changing_ids)
        for test, outcomes in result.tests.items():
            if test in changing_ids:
                continue
            if test in pass_to_pass or "passed" in outcomes.base:
                should_be_p2p.append(outcomes)
            elif test in fail_to_pass or not FAILING.isdisjoint(outcomes.fixed):
                should_be_f2p.append(outcomes)
    return [
        Row(name, _tally(should_be_p2p, phase), _tally(should_be_f2p, phase))
        for phase, name in PHASE_NAMES.items()
    ]


def _tally(tests: list[PhaseOutcomes], phase: Phase) -> str:
    """Count the tests by their worst outcome in a phase, such as "3 passed, 1 failed"."""
    counts = Counter(worst(getattr(outcomes, phase)) for outcomes in tests)
    if not counts:
        return "none"
    return ", ".join(f"{number} {outcome}" for outcome, number in counts.most_common())
