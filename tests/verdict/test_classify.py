"""What a test is, given its outcomes."""

from swe_tasks.task.notes import Note
from swe_tasks.verdict import classify
from swe_tasks.verdict.models import PhaseOutcomes, TaskResult


def test_only_the_tests_behind_a_reason_are_at_fault():
    tests = {
        "fixed": PhaseOutcomes(base=["failed"], fixed=["passed"]),
        "broken": PhaseOutcomes(base=["passed"], fixed=["failed"]),
        "unsteady": PhaseOutcomes(base=["passed", "failed"], fixed=["passed", "passed"]),
        "needs_device": PhaseOutcomes(base=["failed"], fixed=["failed"]),
    }
    reasons = [Note(code=code, message="") for code in ("flaky-test", "regression")]
    result = TaskResult(id="a", verdict="flaky", reasons=reasons, tests=tests)
    assert classify.tests_at_fault(result) == ["broken", "unsteady"]
