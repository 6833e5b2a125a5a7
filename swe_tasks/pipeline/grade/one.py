"""Grade one patch: the fixed phase, with the patch in the solution's place."""

import time
from pathlib import Path

from swe_tasks import cache
from swe_tasks.errors import PatchError
from swe_tasks.harness.contract.job import PatchLimits
from swe_tasks.pipeline import result_cache
from swe_tasks.pipeline.error_notes import note_from_error
from swe_tasks.pipeline.execution.locks import check_lock
from swe_tasks.pipeline.execution.patch_run import run_patch
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.folder import SOLUTION, Task
from swe_tasks.task.model_patch import read_model_patch
from swe_tasks.task.notes import Note
from swe_tasks.text import as_utf8
from swe_tasks.verdict.grades import TIME_LIMIT, Grade, GradeFindings, count_passed, grade_for
from swe_tasks.verdict.models import with_fields

from .control import CLASS_ISOLATION, check_solution, control_error, prepare_as_recorded
from .options import DEFAULT_OPTIONS, GradeOptions


def grade_patch(
    task: Task,
    summary: VerdictSummary,
    patch: bytes,
    session: Session,
    options: GradeOptions = DEFAULT_OPTIONS,
) -> Grade:
    """Grade a patch against the valid task that `summary` describes.

    This never raises: what is not the patch's fault becomes an `error`, which is not cached.
    """
    started = time.monotonic()
    try:
        prepared = PreparedTask.of_valid(task, session, summary)
        key = result_cache.grade_key(prepared, summary, patch, options.limits(summary))
        grade = result_cache.read(key, Grade) if options.use_cache else None
        if grade is None:
            logs = result_cache.logs_folder(key)
            grade = _controlled_grade(prepared, summary, patch, options, logs)
            grade = with_fields(
                grade, reasons=_as_utf8(grade.reasons), warnings=_as_utf8(grade.warnings)
            )
            # With more memory or disk, the patch may do better.
            if not grade.has_reason("machine-limit"):
                result_cache.write(key, grade)
    except Exception as error:
        grade = grade_from_error(task.id, summary, error)
    seconds = round(time.monotonic() - started, 2)
    return with_fields(_with_task_facts(grade, summary), seconds=seconds)


def grade_from_error(id: str, summary: VerdictSummary | None, error: Exception) -> Grade:
    """The grade for a patch that could not be run, through no fault of its own."""
    return error_grade(id, summary, note_from_error(error))


def error_grade(id: str, summary: VerdictSummary | None, reason: Note) -> Grade:
    """An `error` with this reason. Without a `summary`, nothing is known of the task."""
    grade = grade_for(id, GradeFindings(error=reason))
    return _with_task_facts(grade, summary) if summary else grade


def _with_task_facts(grade: Grade, summary: VerdictSummary) -> Grade:
    counts = grade.counts if grade.counts.fail_to_pass.total else count_passed(summary, [])
    return with_fields(grade, fidelity=summary.fidelity, counts=counts)


def _controlled_grade(
    prepared: PreparedTask, summary: VerdictSummary, data: bytes, options: GradeOptions, logs: Path
) -> Grade:
    """Grade a patch. A miss raises `ControlError` if the task's solution misses too."""
    prepared = prepare_as_recorded(prepared, summary)
    limits = options.limits(summary)
    grade = _grade(prepared, summary, data, limits, logs)
    if grade.has_reason(TIME_LIMIT):
        # This machine may be slower than the one that has recorded the solution's time.
        limits_here = options.limits(summary, check_solution(prepared, summary, options.timeout))
        if limits_here != limits:
            grade = _grade(prepared, summary, data, limits_here, logs)
    if grade.status == "unresolved" and data == prepared.task.data(SOLUTION):
        raise control_error(grade)
    if grade.status != "resolved":
        check_solution(prepared, summary)
    if prepared.as_recorded:
        return with_fields(grade, warnings=[*grade.warnings, CLASS_ISOLATION])
    return grade


def _grade(
    prepared: PreparedTask, summary: VerdictSummary, data: bytes, limits: PatchLimits, logs: Path
) -> Grade:
    """Parse, apply and run a patch. A fault of the task or of the machine is raised."""
    id = prepared.task.id
    test_files = summary.test_files
    protected = {*prepared.task.test_patch.paths, *test_files}
    source_paths = prepared.manifest.tests.source_paths
    try:
        patch, left_out = read_model_patch(data, lambda: prepared.snapshot, protected, source_paths)
    except PatchError as error:
        return grade_for(id, GradeFindings(patch_error=note_from_error(error)))
    if not patch.sections:
        return grade_for(id, GradeFindings(is_empty=True), warnings=left_out)

    # These faults are the task's, so they must come to light outside the `try`.
    check_lock(prepared)
    prepared.check_test_patch()
    try:
        patch_run = run_patch(
            prepared,
            patch,
            ["fixed"],
            1,
            selected=test_files,
            calls=summary.calls,
            fresh=True,
            limits=limits,
        )
    except PatchError as error:
        return grade_for(id, GradeFindings(patch_error=note_from_error(error)), warnings=left_out)
    cache.write(logs / "fixed.log", patch_run.log("fixed"))
    grade = grade_for(
        id,
        patch_run.grade_findings(summary.required),
        warnings=[*left_out, *patch_run.protection_warnings(prepared, "The patch")],
        logs=str(logs),
    )
    return with_fields(grade, counts=count_passed(summary, patch_run.runs("fixed")))


def _as_utf8(notes: list[Note]) -> list[Note]:
    """The notes in a form that JSON can hold. They name files, whose names may be any bytes."""
    return [Note(code=note.code, message=as_utf8(note.message)) for note in notes]
