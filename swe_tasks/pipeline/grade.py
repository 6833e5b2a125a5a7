"""Grade one patch: the fixed phase, with the patch in the solution's place."""

import hashlib
import time
from pathlib import Path

from .. import cache
from ..errors import PatchError
from ..task.evidence import Conclusion, Note
from ..task.folder import Task
from ..task.patch import parse_patch
from ..text import as_utf8
from ..verdict.grades import NOT_EXERCISED, Grade, why_unresolved
from .phases import try_patch
from .session import Session
from .setup import Setup
from .verify import note_of, result_key


def grade_patch(
    task: Task, conclusion: Conclusion, patch: bytes, session: Session, *, use_cache: bool = True
) -> Grade:
    """Never raises: what is not the patch's fault becomes an `error`, and is not cached."""
    started = time.monotonic()
    try:
        setup = Setup(task, session)
        setup.calls, content = conclusion.calls, hashlib.sha256(patch).hexdigest()
        key = result_key(setup, "grade", conclusion.required, conclusion.calls, content)
        file = cache.path("results", f"{key}.json")
        if use_cache and (kept := cache.read(file, Grade)):
            grade = kept.model_copy(update={"cached": True})
        else:
            grade = _grade(setup, conclusion.required, patch, cache.path("logs", key))
            grade = grade.model_copy(
                update={"reasons": _spelled(grade.reasons), "warnings": _spelled(grade.warnings)}
            )
            cache.write(file, grade.model_dump_json())
    except Exception as error:
        grade = Grade(id=task.id, status="error", reasons=[note_of(error)])
    seconds = round(time.monotonic() - started, 2)
    return grade.model_copy(update={"fidelity": conclusion.fidelity, "seconds": seconds})


def _spelled(notes: list[Note]) -> list[Note]:
    """Notes name a patch's files, which a model may call anything."""
    return [Note(code=note.code, message=as_utf8(note.message)) for note in notes]


def _grade(setup: Setup, required: list[str], data: bytes, logs: Path) -> Grade:
    id, selected = setup.task.id, {test.partition("::")[0] for test in required}
    try:
        patch = parse_patch(data, "model_patch", defer_faults=True)
    except PatchError as error:
        return Grade(id=id, status="patch-failed", reasons=[note_of(error)])
    if not patch.sections:
        return Grade(id=id, status="empty-patch")
    setup.check_lock()
    setup.tests  # noqa: B018  A test patch that doesn't apply is not the model's fault.
    try:
        trial = try_patch(setup, patch, ["fixed"], 1, selected=selected, fresh=True)
    except PatchError as error:
        return Grade(id=id, status="patch-failed", reasons=[note_of(error)])
    cache.write(logs / "fixed.log", trial.log("fixed"))
    warnings = trial.protection_warnings(setup, "The patch")
    if trial.resolves(required):
        return Grade(id=id, status="resolved", warnings=warnings, logs=str(logs))
    reasons, failed = [trial.refusal] if trial.refusal else [], {}
    for run in trial.runs("fixed"):
        reasons += why_unresolved(run, required)
        failed = {test: run.outcome(test) for test in run.misses(required)}
    if trial.not_built:
        message = f"It changes {', '.join(trial.not_built)}, which this task's build can't run."
        reasons.append(Note(code=NOT_EXERCISED, message=message))
    return Grade(
        id=id,
        status="unresolved",
        reasons=reasons,
        warnings=warnings,
        failed_tests=failed,
        logs=str(logs),
    )
