"""The control for a miss: does the task's own solution resolve it here and now?"""

import threading
import time
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from swe_tasks.errors import ControlError
from swe_tasks.pipeline.execution.locks import check_lock
from swe_tasks.pipeline.execution.patch_run import run_patch
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.folder import EVIDENCE, MANIFEST
from swe_tasks.task.notes import Note
from swe_tasks.verdict.grades import Grade, grade_for

_VALID_SECONDS = 600  # after this, the machine may no longer be the one that the solution met

CLASS_ISOLATION = Note(
    code="class-isolation",
    message=f"{EVIDENCE} holds only if each class of tests has a process of its own, so they "
    f'run that way. Set `isolation = "class"` under [tests] in {MANIFEST}, and run '
    "`swe-tasks verify --record`.",
)


@dataclass
class _Control:
    """The solution's latest grade on one task."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    grade: Grade | None = None
    finished: float = 0.0


_controls: WeakKeyDictionary[Session, dict[object, _Control]] = WeakKeyDictionary()
_controls_lock = threading.Lock()


def check_solution(prepared: PreparedTask, summary: VerdictSummary) -> None:
    """Raise `ControlError` unless the task's solution resolves it."""
    grade = _grade_solution(prepared, summary)
    if grade.status != "resolved":
        raise control_error(grade)


def control_error(grade: Grade) -> ControlError:
    """The error for a task whose own solution has got this grade."""
    return ControlError(
        "the task's own solution does not resolve it here, so no attempt at it counts: "
        + grade.reasons[0].message.rstrip("."),
        "Mend this machine, or run `swe-tasks verify --record` if the task has aged.",
    )


def prepare_as_recorded(prepared: PreparedTask, summary: VerdictSummary) -> PreparedTask:
    """The task, set up so that its evidence holds.

    0.1.0 gave each class a process of its own. Its evidence is graded in that way, unless the
    solution resolves the task in one process too.
    """
    if summary.isolation or _grade_solution(prepared, summary).status == "resolved":
        return prepared
    return PreparedTask(prepared.task, prepared.session, as_recorded=True)


def _grade_solution(prepared: PreparedTask, summary: VerdictSummary) -> Grade:
    """The solution's grade. A session runs it once, however many attempts ask for it."""
    task = prepared.task
    key = (task.id, task.digest, task.script, *summary.required, prepared.as_recorded)
    with _controls_lock:
        control = _controls.setdefault(prepared.session, {}).setdefault(key, _Control())
    with control.lock:
        if control.grade is None or time.monotonic() - control.finished > _VALID_SECONDS:
            prepared.progress("running the solution as a control")
            check_lock(prepared)
            solved = run_patch(
                prepared,
                task.solution,
                ["fixed"],
                1,
                selected=summary.test_files,
                calls=summary.calls,
                fresh=True,
            )
            control.grade = grade_for(task.id, solved.grade_findings(summary.required))
            control.finished = time.monotonic()
        return control.grade
