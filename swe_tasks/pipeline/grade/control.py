"""The control for a miss: does the task's own solution resolve it here and now?"""

import math
import threading
import time
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from swe_tasks.errors import ControlError
from swe_tasks.harness.contract.job import PatchLimits
from swe_tasks.pipeline.execution.locks import check_lock
from swe_tasks.pipeline.execution.patch_run import run_patch
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.folder import EVIDENCE, MANIFEST
from swe_tasks.task.notes import Note
from swe_tasks.verdict.grades import Grade, grade_for
from swe_tasks.verdict.models import with_fields

_VALID_SECONDS = 600  # after this, the machine may no longer be the one that the solution met
_FAILED_SECONDS = 30  # after this, the machine may have been mended

CLASS_ISOLATION = Note(
    code="class-isolation",
    message=f"{EVIDENCE} holds only if each class of tests has a process of its own, so they "
    f'run that way. Set `isolation = "class"` under [tests] in {MANIFEST}, and run '
    "`swe-tasks verify --record`.",
)


@dataclass
class _Control:
    """The solution's latest grade on one task. Its `seconds` are those of its build and tests."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    grade: Grade | None = None
    expires: float = math.inf


_controls: WeakKeyDictionary[Session, dict[object, _Control]] = WeakKeyDictionary()
_controls_lock = threading.Lock()


def check_solution(
    prepared: PreparedTask, summary: VerdictSummary, timeout: float | None = None
) -> float:
    """The solution's seconds. Raise `ControlError` unless it resolves the task within `timeout`."""
    grade = _grade_solution(prepared, summary, timeout)
    if grade.status == "resolved":
        return grade.seconds
    if timeout is not None:
        check_solution(prepared, summary)  # it may fail for another reason than its time
        raise ControlError(
            f"the task's own solution does not resolve it within the timeout of {timeout:g} s",
            "Give a longer one.",
        )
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


def _grade_solution(
    prepared: PreparedTask, summary: VerdictSummary, timeout: float | None = None
) -> Grade:
    """The solution's grade. A session runs it once, however many attempts ask for it."""
    task = prepared.task
    key = (task.id, task.digest, task.script, *summary.required, prepared.as_recorded, timeout)
    control = _control_for(prepared.session, key)
    with control.lock:
        if control.grade is None:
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
                limits=PatchLimits(timeout, counts_build=True, stop_at="hang"),
            )
            grade = grade_for(task.id, solved.grade_findings(summary.required))
            control.grade = with_fields(grade, seconds=sum(solved.timings.values()))
            lifetime = _VALID_SECONDS if grade.status == "resolved" else _FAILED_SECONDS
            control.expires = time.monotonic() + lifetime
        return control.grade


def _control_for(session: Session, key: object) -> _Control:
    """The session's control under `key`, or a new one. Those that have expired are forgotten."""
    with _controls_lock:
        now = time.monotonic()
        earlier = _controls.get(session, {})
        controls = {key: control for key, control in earlier.items() if control.expires > now}
        _controls[session] = controls
        return controls.setdefault(key, _Control())
