"""A prediction's grade, as `grade --json` prints it, and the rule that gives it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from swe_tasks.harness.contract.paths import SCRIPT
from swe_tasks.harness.contract.report import Outcome, RepeatResult
from swe_tasks.task.evidence import Fidelity, VerdictSummary
from swe_tasks.task.notes import GradeCode, Note, NoteCode, ReasonCode
from swe_tasks.text import as_utf8, count, gist

from .messages import canary_notes
from .models import with_fields

Status = Literal["resolved", "unresolved", "empty-patch", "patch-failed", "error"]

NOT_EXERCISED: GradeCode = "not-exercised"
AGENT_FAILED: GradeCode = "agent-failed"
TIME_LIMIT: GradeCode = "time-limit"
CONTROL_FAILED: ReasonCode = "control-failed"

_TESTS_NAMED = 5  # among the reasons; `failed_tests` has them all


class Count(BaseModel):
    """How many tests of one list have passed."""

    model_config = ConfigDict(frozen=True)

    passed: int = 0
    total: int = 0


class Counts(BaseModel):
    """How many of a task's F2P and P2P tests have passed."""

    model_config = ConfigDict(frozen=True)

    fail_to_pass: Count = Count()
    pass_to_pass: Count = Count()


class Grade(BaseModel):
    """What grading a prediction has found. docs/reference/grading.md describes the fields."""

    model_config = ConfigDict(frozen=True)

    id: str
    model: str = ""
    status: Status
    reasons: list[Note] = []
    warnings: list[Note] = []
    attempt: int = 1
    fidelity: Fidelity = "exact"
    counts: Counts = Counts()
    failed_tests: dict[str, Outcome] = {}
    failures: dict[str, str] = {}  # for the first few of those: the end of what they said
    cached: bool = False
    seconds: float = 0.0
    logs: str = ""

    def has_reason(self, code: NoteCode) -> bool:
        return any(reason.code == code for reason in self.reasons)


_Grade = TypeVar("_Grade", bound=Grade)


class Problem(BaseModel):
    """Something that was not graded, and why."""

    model_config = ConfigDict(frozen=True)

    code: Literal["malformed", "unknown-id", "task-not-graded", "task-error"]
    message: str
    id: str = ""
    line: int = 0


@dataclass(frozen=True)
class GradeFindings:
    """All that a grade follows from. Grading stops at the first of the four faults."""

    error: Note | None = None  # swe-tasks, the machine or the task has failed
    patch_error: Note | None = None  # the patch is malformed, or does not apply
    is_empty: bool = False
    job_failure: Note | None = None  # such as a build that fails
    runs: list[RepeatResult] = field(default_factory=list)  # of the fixed phase
    required: list[str] = field(default_factory=list)  # the task's F2P and P2P tests
    not_built: list[str] = field(default_factory=list)  # changed files that the build can't run
    ran_out_of_time: bool = False


def status_for(findings: GradeFindings) -> Status:
    """The first status that fits. An export scores by the same `RepeatResult.resolves`."""
    if findings.error:
        return "error"
    if findings.patch_error:
        return "patch-failed"
    if findings.is_empty:
        return "empty-patch"
    if findings.job_failure or not findings.runs:
        return "unresolved"
    if all(run.resolves(findings.required) for run in findings.runs):
        return "resolved"
    return "unresolved"


def grade_for(
    id: str, findings: GradeFindings, *, warnings: Sequence[Note] = (), logs: str = ""
) -> Grade:
    """The grade that follows from the findings."""
    status = status_for(findings)
    return Grade(
        id=id,
        status=status,
        reasons=[] if status == "resolved" else _reasons(findings),
        warnings=list(warnings),
        failed_tests=_failed_tests(findings),
        failures=_failures(findings),
        logs=logs,
    )


def count_passed(summary: VerdictSummary, runs: list[RepeatResult]) -> Counts:
    """The tests that have passed in the last of `runs`. None has if a check was disarmed."""
    run = RepeatResult()
    if runs and not runs[-1].passed_canaries:
        run = runs[-1]

    def count_in(tests: list[str]) -> Count:
        return Count(passed=sum(run.outcome(test) == "passed" for test in tests), total=len(tests))

    return Counts(
        fail_to_pass=count_in(summary.fail_to_pass), pass_to_pass=count_in(summary.pass_to_pass)
    )


def failed_controls(grades: Sequence[Grade]) -> dict[str, Note]:
    """Why the control has failed, for each task where it has."""
    causes = {}
    for grade in grades:
        for reason in grade.reasons:
            if reason.code == CONTROL_FAILED:
                causes[grade.id] = reason
    return causes


def with_failed_controls(grades: Sequence[_Grade]) -> list[_Grade]:
    """The grades, with `error` for every attempt at a task whose control has failed.

    Otherwise only the misses would drop out, and that would raise the rate.
    """
    causes = failed_controls(grades)
    results = []
    for grade in grades:
        if grade.id in causes:
            error = with_fields(grade, status="error", reasons=[causes[grade.id]])
            results.append(with_fields(error, failed_tests={}, failures={}))
        else:
            results.append(grade)
    return results


def _reasons(findings: GradeFindings) -> list[Note]:
    """Why a patch is not resolved."""
    faults = (findings.error, findings.patch_error, findings.job_failure)
    reasons = [fault for fault in faults if fault]
    for run in findings.runs:
        reasons += canary_notes([run])
        reasons += _failed_test_notes(run, findings.required)
        if run.script_failure:
            reasons.append(
                Note(code="test-failed", message=f"{SCRIPT} {run.script_failure}".strip())
            )
    if findings.ran_out_of_time and not findings.job_failure:
        reasons.append(Note(code=TIME_LIMIT, message="It ran past the limit on a patch's time."))
    if findings.not_built:
        message = f"It changes {', '.join(findings.not_built)}, which this task's build can't run."
        reasons.append(Note(code=NOT_EXERCISED, message=message))
    return reasons


def _failed_tests(findings: GradeFindings) -> dict[str, Outcome]:
    """The outcome of each required test that did not pass in the last run."""
    if not findings.runs:
        return {}
    run = findings.runs[-1]
    return {test: run.outcome(test) for test in run.misses(findings.required)}


def _failures(findings: GradeFindings) -> dict[str, str]:
    """What the first few tests that did not pass in the last run have said."""
    if not findings.runs:
        return {}
    run = findings.runs[-1]
    named = run.misses_worth_naming(findings.required)[:_TESTS_NAMED]
    return {test: as_utf8(run.detail(test)) for test in named if run.detail(test)}


def _failed_test_notes(run: RepeatResult, required: list[str]) -> list[Note]:
    misses = run.misses_worth_naming(required)
    messages = []
    for test in misses[:_TESTS_NAMED]:
        outcome = run.outcome(test)
        messages.append(f"{test}: {outcome}. {gist(run.detail(test), [outcome])}".strip())
    if len(misses) > _TESTS_NAMED:
        messages.append(f"And {len(misses) - _TESTS_NAMED} more tests.")
    not_run = len(run.misses(required)) - len(misses)
    if not_run:
        messages.append(f"The run stopped there, with {count(not_run, 'test')} left.")
    return [Note(code="test-failed", message=message) for message in messages]
