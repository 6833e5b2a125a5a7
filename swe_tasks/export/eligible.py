"""Sort tasks into those that go out and those that are left out. One never stops the others."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from swe_tasks.errors import MachineError, TaskError, UsageError
from swe_tasks.pipeline.error_notes import note_from_error
from swe_tasks.pipeline.execution.locks import check_lock
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.grade.control import CLASS_ISOLATION, prepare_as_recorded
from swe_tasks.pipeline.grade.eligibility import read_or_verify, require_eligible
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.folder import BRIEF_INSTRUCTION, DRAFT_MARK, INSTRUCTION, Task
from swe_tasks.text import one_line

from .exported_task import DEFAULT_OPTIONS, ExportedTask, ExportOptions
from .images import origin_tag, task_tag
from .instructions import instruction_kind
from .rendered_task import RenderedTask


@dataclass(frozen=True)
class LeftOut:
    """A task that is not exported, and the exit status that this calls for."""

    id: str
    reason: str
    exit_status: int


def prepare_export(
    task: Task, session: Session, options: ExportOptions = DEFAULT_OPTIONS
) -> ExportedTask:
    """The task as it is exported. Raises `TaskError` if no model can be scored on it."""
    summary = require_eligible(task, session)
    prepared = PreparedTask.of_valid(task, session, summary)
    check_lock(prepared)
    if DRAFT_MARK in task.instruction:
        warning = (
            f"Warning: {one_line(task.id)}/{INSTRUCTION} is still a draft, and may not say all "
            "that the tests demand. Rewrite it before you score a model."
        )
        session.progress("", warning)
    if instruction_kind(task, options.instruction) != options.instruction:
        warning = f"Warning: {one_line(task.id)} has no {BRIEF_INSTRUCTION}. The full one serves."
        session.progress("", warning)
    return ExportedTask(prepared, summary, options)


def select_exportable(
    folders: list[Path],
    session: Session,
    entry: Callable[[ExportedTask], str],
    scratch: Path,
    options: ExportOptions = DEFAULT_OPTIONS,
) -> tuple[list[RenderedTask], list[LeftOut]]:
    """The tasks that can be exported, each with its `entry` in `scratch`, and those left out.

    Both are sorted by id, so that the order of the arguments doesn't show in an export.
    """
    for name, count in Counter(folder.name for folder in folders).items():
        if count > 1:
            raise UsageError(f"{count} of the tasks have the id {name}. Rename or leave out one.")
    results = session.map_unordered(
        lambda folder: _try_task(Task(folder), session, entry, scratch, options), folders
    )
    tasks = []
    left_out = []
    for result in sorted(results, key=lambda result: result.id):
        if isinstance(result, LeftOut):
            left_out.append(result)
        else:
            tasks.append(result)
    return tasks, left_out


def _try_task(
    task: Task,
    session: Session,
    entry: Callable[[ExportedTask], str],
    scratch: Path,
    options: ExportOptions,
) -> RenderedTask | LeftOut:
    try:
        exported = prepare_export(task, session, options)
        exported.evaluated = prepare_as_recorded(exported.prepared, exported.summary)
        if exported.evaluated.as_recorded:
            session.progress("", f"Warning: {one_line(task.id)}: {CLASS_ISOLATION.message}")
        text = entry(exported)
    except TaskError as error:
        status = error.exit_status
        if read_or_verify(task, session).verdict == "needs-hardware":
            status = 0  # nobody is at fault
        return LeftOut(task.id, str(error), status)
    except (MachineError, OSError) as error:
        return LeftOut(task.id, note_from_error(error).message, MachineError.exit_status)
    # A full disk stops the export, or a part of it would replace the earlier one.
    entry_file = scratch / task.id
    entry_file.write_text(text, encoding="utf-8")
    return RenderedTask(
        id=task.id,
        folder=task.folder,
        manifest=task.manifest,
        summary=exported.summary,
        options=options,
        image=task_tag(exported),
        origin_image=origin_tag(exported),
        entry_file=entry_file,
    )
