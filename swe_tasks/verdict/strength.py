"""What the checks of `verify --strength` mean for a result."""

from swe_tasks.task.notes import Note

from .models import Check, TaskResult


def with_strength_checks(result: TaskResult, checks: list[Check]) -> TaskResult:
    """The result with the checks, and a note for each that does not hold.

    An untested hunk is only a warning. A wrong or right fix is a claim of the task's own, so the
    task is invalid if that is false.
    """
    reasons = []
    warnings = []
    for check in checks:
        if check.holds:
            continue
        message = f"{check.name}: {check.detail}."
        if check.kind == "hunk":
            warnings.append(Note(code="untested-hunk", message=message))
        elif check.kind == "wrong-fix":
            reasons.append(Note(code="wrong-fix-accepted", message=message))
        else:
            reasons.append(Note(code="right-fix-rejected", message=message))
    return result.amended(reasons=reasons, warnings=warnings, checks=checks)
