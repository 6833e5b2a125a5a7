"""`verify --check`: how `verified.json` differs from a fresh result."""

from swe_tasks.errors import TaskError
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.folder import EVIDENCE, MANIFEST, Task
from swe_tasks.task.notes import REWOUND, WHEEL_HOLDS_FIX
from swe_tasks.text import first_few

_ITEMS_NAMED = 3


def drift(task: Task, fresh: VerdictSummary) -> list[str]:
    """A sentence for each way in which the task's `verified.json` differs from the result.

    Times, order and wording don't count. Nor does what this machine could not find out.
    """
    try:
        recorded = task.evidence
        if not recorded:
            return [f"{EVIDENCE} is missing."]
        is_stale = task.current_evidence is None
    except (TaskError, OSError) as error:
        return [str(error)]
    differences = []
    if is_stale:
        differences.append(f"The task has changed since {EVIDENCE} was recorded.")
    lacks_device = fresh.verdict == "needs-hardware" and recorded.verdict == "valid"
    if fresh.verdict == "error" or lacks_device:
        return differences

    fresh_values = _values(fresh)
    for name, old in _values(recorded).items():
        if fresh_values[name] != old:
            differences.append(f"The {name} is {fresh_values[name]}, and {EVIDENCE} says {old}.")
    fresh_sets = _sets(fresh)
    recorded_sets = _sets(recorded)
    if recorded.may_be_rewound:
        recorded_sets["Warnings"] = fresh_sets["Warnings"]
    for name, old_items in recorded_sets.items():
        lost = sorted(old_items - fresh_sets[name])
        gained = sorted(fresh_sets[name] - old_items)
        if lost:
            differences.append(f"{name} only in {EVIDENCE}: {first_few(lost, _ITEMS_NAMED)}.")
        if gained:
            differences.append(f"{name} only in this run: {first_few(gained, _ITEMS_NAMED)}.")
    has_turned_invalid = (recorded.verdict, fresh.verdict) == ("valid", "invalid")
    if has_turned_invalid and not is_stale and recorded.isolation is None:
        differences.append(
            f"{EVIDENCE} was recorded with each class of tests in a process of its own. If the "
            f'tests need that, set `isolation = "class"` under [tests] in {MANIFEST}.'
        )
    return differences


def _values(summary: VerdictSummary) -> dict[str, str]:
    """The fields that must be equal, by the names that the sentences give them."""
    return {
        "id": summary.id,
        "verdict": summary.verdict,
        "build": summary.build,
        "fidelity": summary.fidelity,
    }


def _sets(summary: VerdictSummary) -> dict[str, set[str]]:
    """The lists that must hold the same items, by the names that the sentences give them."""
    return {
        "Reasons": {note.code for note in summary.reasons},
        "Warnings": {code for code in (WHEEL_HOLDS_FIX, REWOUND) if summary.warns(code)},
        "F2P": set(summary.fail_to_pass),
        "P2P": set(summary.pass_to_pass),
        "Not exercised": set(summary.not_exercised),
    }
