"""Which tasks may be graded, checked out or exported."""

from swe_tasks import cache
from swe_tasks.errors import MachineError, TaskError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.pipeline.verify.one import VerifyOptions, verify_task
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.folder import Task
from swe_tasks.task.notes import WHEEL_HOLDS_FIX
from swe_tasks.verdict.models import with_fields


def read_or_verify(task: Task, session: Session) -> VerdictSummary:
    """The task's verdict: from a current `verified.json`, or else by verifying the task."""
    recorded = recorded_verdict(task)
    if recorded:
        return recorded
    with cache.lock(content_hash("", "verify", task.id)):  # other threads then find it cached
        result = verify_task(task, session, VerifyOptions())
    return with_fields(result, seconds=sum(result.timings.values()))  # as it would be recorded


def require_eligible(task: Task, session: Session) -> VerdictSummary:
    """The verdict of a task that can score a model.

    Any other task raises `TaskError`, or `MachineError` if it could not be verified.
    """
    summary = read_or_verify(task, session)
    check_eligible(summary)
    return summary


def check_eligible(summary: VerdictSummary) -> None:
    """Raise as `require_eligible` does, given the verdict."""
    if summary.verdict == "error":
        raise MachineError(summary.reasons[0].message)
    if summary.verdict != "valid":
        message = f"its verdict is {summary.verdict}."
        notes = [*summary.reasons, *summary.warnings]
        if notes:
            message += f" {notes[0].message}"
        raise TaskError(message)
    for warning in summary.warnings:
        if warning.code == WHEEL_HOLDS_FIX:
            raise TaskError(warning.message)


def require_gradable(task: Task, session: Session) -> VerdictSummary:
    """Like `require_eligible`, for a task whose tests are to run on this machine."""
    summary = require_eligible(task, session)
    if not session.runner.has_device(task.manifest.device):
        raise TaskError(f"it needs {task.manifest.device}, which this machine lacks.")
    return summary


def recorded_verdict(task: Task) -> VerdictSummary | None:
    """`verified.json`, unless it is absent, stale, unreadable, outdated or contradicts itself."""
    try:
        evidence = task.current_evidence
    except TaskError:
        return None  # verifying the task will say what is wrong
    if evidence is None:
        return None
    if evidence.verdict == "valid" and not (evidence.fail_to_pass and evidence.pass_to_pass):
        return None
    if evidence.may_be_rewound:
        return None
    return evidence
