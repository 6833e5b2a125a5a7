"""A prediction's grade, as `grade --json` prints it, and the rule that gives it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict

from swe_tasks.harness.contract.paths import SCRIPT
from swe_tasks.harness.contract.report import Outcome, RepeatResult
from swe_tasks.task.evidence import Fidelity
from swe_tasks.task.notes import GradeCode, Note, ReasonCode
from swe_tasks.text import gist

from .messages import canary_notes
from .models import with_fields

Status = Literal["resolved", "unresolved", "empty-patch", "patch-failed", "error"]

NOT_EXERCISED: GradeCode = "not-exercised"
CONTROL_FAILED: ReasonCode = "control-failed"

_TESTS_NAMED = 5  # among the reasons; `failed_tests` has them all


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
    failed_tests: dict[str, Outcome] = {}
    cached: bool = False
    seconds: float = 0.0
    logs: str = ""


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
        logs=logs,
    )


def failed_controls(grades: Sequence[Grade]) -> dict[str, Note]:
    """Why the control has failed, for each task where it has."""
    causes = {}
    for grade in grades:
        for reason in grade.reasons:
            if reason.code == CONTROL_FAILED:
                causes[grade.id] = reason
    return causes


def with_failed_controls(grades: Sequence[Grade]) -> list[Grade]:
    """The grades, with `error` for every attempt at a task whose control has failed.

    Otherwise only the misses would drop out, and that would raise the rate.
    """
    causes = failed_controls(grades)
    results = []
    for grade in grades:
        if grade.id in causes:
            reasons = [causes[grade.id]]
            results.append(with_fields(grade, status="error", reasons=reasons, failed_tests={}))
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


def _failed_test_notes(run: RepeatResult, required: list[str]) -> list[Note]:
    misses = run.misses(required)
    messages = []
    for test in misses[:_TESTS_NAMED]:
        outcome = run.outcome(test)
        messages.append(f"{test}: {outcome}. {gist(run.detail(test), [outcome])}".strip())
    if len(misses) > _TESTS_NAMED:
        messages.append(f"And {len(misses) - _TESTS_NAMED} more tests.")
    return [Note(code="test-failed", message=message) for message in messages]
