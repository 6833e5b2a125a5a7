"""Which tasks may be graded, checked out or exported."""

import contextlib

from ..errors import MachineError, TaskError
from ..task.evidence import WHEEL_HOLDS_FIX, Conclusion
from ..task.folder import Task
from .session import Session
from .verify import Options, verify_task


def conclusion_of(task: Task, session: Session) -> Conclusion:
    """A current `verified.json`, or else a verification."""
    with contextlib.suppress(TaskError):  # the verification says what is wrong
        evidence = task.current_evidence
        if evidence and (
            evidence.verdict != "valid" or (evidence.fail_to_pass and evidence.pass_to_pass)
        ):
            return evidence
    return verify_task(task, session, Options())


def require_eligible(task: Task, session: Session) -> Conclusion:
    """Raise `TaskError` for a task that can't score a model, or `MachineError` if in doubt."""
    conclusion = conclusion_of(task, session)
    if conclusion.verdict == "error":
        raise MachineError(conclusion.reasons[0].message)
    if conclusion.verdict != "valid":
        why = [note.message for note in (*conclusion.reasons, *conclusion.warnings)]
        raise TaskError(" ".join([f"its verdict is {conclusion.verdict}.", *why[:1]]))
    for warning in conclusion.warnings:
        if warning.code == WHEEL_HOLDS_FIX:
            raise TaskError(warning.message)
    return conclusion
