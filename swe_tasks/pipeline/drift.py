"""`verify --check`: how `verified.json` differs from a fresh result."""

from ..errors import TaskError
from ..task.evidence import WHEEL_HOLDS_FIX, Conclusion
from ..task.folder import EVIDENCE, Task

_NAMED = 3


def drift(task: Task, fresh: Conclusion) -> list[str]:
    """Times, order and wording don't count. Nor does what this machine could not find out."""
    try:
        recorded = task.evidence
        if not recorded:
            return [f"{EVIDENCE} is missing."]
        is_stale = recorded.digest != task.digest
    except (TaskError, OSError) as error:
        return [str(error)]
    found = [f"The task has changed since {EVIDENCE} was recorded."] * is_stale
    if fresh.verdict == "error" or (fresh.verdict, recorded.verdict) == ("needs-hardware", "valid"):
        return found
    for name in ("id", "verdict", "build", "fidelity"):
        old, new = getattr(recorded, name), getattr(fresh, name)
        if old != new:
            found.append(f"The {name} is {new}, and {EVIDENCE} says {old}.")
    for (name, olds), news in zip(_sets(recorded).items(), _sets(fresh).values(), strict=True):
        for where, items in ((f"in {EVIDENCE}", olds - news), ("in this run", news - olds)):
            if items:
                more = f", and {len(items) - _NAMED} more" * (len(items) > _NAMED)
                found.append(f"{name} only {where}: {', '.join(sorted(items)[:_NAMED])}{more}.")
    return found


def _sets(conclusion: Conclusion) -> dict[str, set[str]]:
    return {
        "Reasons": {note.code for note in conclusion.reasons},
        "Warnings": {note.code for note in conclusion.warnings} & {WHEEL_HOLDS_FIX},
        "F2P": set(conclusion.fail_to_pass),
        "P2P": set(conclusion.pass_to_pass),
        "Not exercised": set(conclusion.not_exercised),
    }
