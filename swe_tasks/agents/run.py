"""Make the attempts that a run's folder lacks, and grade all that it holds."""

import json
import threading
import time
from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, NamedTuple

from swe_tasks.errors import UsageError
from swe_tasks.export.eligible import prepare_export
from swe_tasks.export.exported_task import ExportedTask, ExportOptions
from swe_tasks.export.instructions import instruction_kind
from swe_tasks.pipeline.error_notes import note_from_error
from swe_tasks.pipeline.grade.many import (
    GradeSummary,
    find_gradable,
    folders_by_id,
    grade_predictions,
)
from swe_tasks.pipeline.grade.options import GradeOptions
from swe_tasks.pipeline.grade.predictions import Prediction, patch_bytes
from swe_tasks.pipeline.result_file import AgentRun, GradeRow
from swe_tasks.pipeline.scheduling.local import LocalExecutor
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.report.formats import as_html
from swe_tasks.report.merge import merge
from swe_tasks.report.result_files import read_results
from swe_tasks.runners.docker import DockerRunner
from swe_tasks.task.folder import Task
from swe_tasks.text import as_utf8, json_text
from swe_tasks.verdict.grades import Grade
from swe_tasks.verdict.models import with_fields

from .attempts import Attempt, agent_run, stop_warnings, what_is_seen
from .mini import MiniAgent
from .run_folder import GRADES, PREDICTIONS, REPORT, RunFolder
from .settings import AgentSettings
from .workplace import Workplace

_FAILURES_IN_A_ROW = 8  # after which the provider is given up


class Pending(NamedTuple):
    """An attempt that is still to be made, and its task."""

    folder: Path
    attempt: Attempt


class Run:
    """One model's attempts at some tasks."""

    def __init__(
        self, agent: MiniAgent, settings: AgentSettings, session: Session, out: RunFolder
    ) -> None:
        assert isinstance(session.runner, DockerRunner)  # `run` chooses it
        self._runner = session.runner
        self._agent = agent
        self._settings = settings
        self._session = session
        self._out = out
        self._folders: list[Path] = []
        self._finished: dict[tuple[str, int], tuple[Attempt, AgentRun]] = {}  # by id and number
        self._lock = threading.Lock()  # guards the two below
        self._failures: list[str] = []  # the agent's, since its last attempt without one
        self._has_checked_tools = False

    def plan(self, folders: list[Path], attempts: int) -> list[Pending]:
        """The attempts that are missing or have met an error, at the tasks that can be graded."""
        folders_by_id(folders)
        self._folders = folders
        gradable, _ = find_gradable(folders, LocalExecutor(self._session))
        wanted = self._settings.instruction
        new = []
        failed = []
        for folder in sorted(gradable):
            task = Task(folder)
            seen = what_is_seen(task, wanted)
            for number in range(1, attempts + 1):
                attempt = Attempt(
                    id=task.id, number=number, seen=seen, instruction=instruction_kind(task, wanted)
                )
                earlier = self._out.load(task.id, number)
                if earlier is None:
                    new.append(Pending(folder, attempt))
                elif earlier[0].error:
                    failed.append(Pending(folder, attempt))
                elif earlier[0].seen == seen:
                    self._keep(*earlier)
                else:
                    raise UsageError(
                        f"the instruction or the snapshot of {task.id} has changed since its "
                        f"attempts. Delete {self._out.file_of(task.id, number).parent} to make "
                        "them again, or give --out a new folder."
                    )
        # Those that have failed come last, as they may fail again and have the rest given up.
        return [*sorted(new, key=lambda pending: pending.attempt.number), *failed]

    def make_attempts(
        self, pending: list[Pending], workers: int, on_attempt: Callable[[Attempt, AgentRun], None]
    ) -> None:
        """Make the attempts, `workers` at a time, and save each as it ends."""
        # Its threads are daemons, so that Ctrl-C need not wait for a provider's answer.
        with ThreadPool(workers) as pool:
            for attempt, trajectory in pool.imap_unordered(self._attempt, pending):
                if trajectory is not None:
                    self._out.save(attempt, trajectory)
                on_attempt(attempt, self._keep(attempt, trajectory or {}))

    def grade(self, options: GradeOptions, on_grade: Callable[[Grade, int], None]) -> GradeSummary:
        """Grade the attempts, and write the predictions, the grades and the report."""
        attempts = [self._finished[key][0] for key in sorted(self._finished)]
        rows = [json.dumps(self._prediction_row(attempt)) + "\n" for attempt in attempts]
        self._out.write(PREDICTIONS, "".join(rows))
        predictions = [self._prediction(attempt) for attempt in attempts]
        executor = LocalExecutor(self._session)
        grading = grade_predictions(
            predictions, self._folders, executor, options, on_grade=on_grade
        )
        grading.results[:] = map(self._with_agent, grading.results)
        document = {"schema_version": 1, **grading.model_dump(mode="json")}
        self._out.write(GRADES, json_text(document) + "\n")
        self._out.write(REPORT, as_html(merge([read_results(self._out.path / GRADES)])))
        return grading

    def _keep(self, attempt: Attempt, trajectory: dict[str, Any]) -> AgentRun:
        shown = agent_run(attempt, trajectory, self._settings)
        self._finished[attempt.id, attempt.number] = attempt, shown
        return shown

    def _attempt(self, pending: Pending) -> tuple[Attempt, dict[str, Any] | None]:
        """The finished attempt, and its trajectory unless it was not tried. This never raises."""
        attempt = pending.attempt
        with self._lock:
            if len(self._failures) >= _FAILURES_IN_A_ROW:
                error = f"not tried, as many attempts in a row have failed: {self._failures[-1]}"
                return with_fields(attempt, error=error), None
        started = time.monotonic()
        trajectory: dict[str, Any] = {}
        patch = ""
        try:
            options = ExportOptions(instruction=attempt.instruction)
            exported = prepare_export(Task(pending.folder), self._session, options)
            progress = exported.prepared.progress
            with Workplace(exported, self._runner) as workplace:
                self._warm_up(exported, workplace)
                started = time.monotonic()
                progress("asking the model")
                trajectory, error = self._agent.attempt(
                    exported.instruction, workplace, lambda step: progress(f"working: step {step}")
                )
                self._count_failure(error)
                if not error:
                    patch = workplace.take_edits()
        except Exception as failure:
            error = self._agent.secrets.hide(note_from_error(failure).message)
        seconds = round(time.monotonic() - started, 1)
        return with_fields(attempt, patch=patch, error=as_utf8(error), seconds=seconds), trajectory

    def _warm_up(self, exported: ExportedTask, workplace: Workplace) -> None:
        """Make the project's first build outside the agent's time, and name any missing tool."""
        traits = exported.manifest.traits
        if traits.prebuilds:
            exported.prepared.progress("building the project")
            workplace.run("python -c pass", traits.budget_seconds)
        with self._lock:
            if self._has_checked_tools:
                return
            self._has_checked_tools = True
        missing = workplace.missing_tools()
        if missing:
            self._session.progress(
                "",
                f"Warning: the agent has no {', '.join(missing)}, as the base image lacks them. "
                "Make that again with docker/make-base-image, or add them to your own.",
            )

    def _count_failure(self, error: str) -> None:
        with self._lock:
            self._failures = [*self._failures, error] if error else []

    def _prediction(self, attempt: Attempt) -> Prediction:
        return Prediction(
            id=attempt.id,
            model=self._settings.model,
            patch=patch_bytes(attempt.patch),
            attempt=attempt.number,
            instruction=attempt.instruction,
            agent_error=attempt.error,
        )

    def _prediction_row(self, attempt: Attempt) -> dict[str, object]:
        row: dict[str, object] = {
            "instance_id": attempt.id,
            "model_name_or_path": self._settings.model,
            "model_patch": attempt.patch,
            "instruction": attempt.instruction,
        }
        if attempt.error:
            row |= {"model_patch": None, "agent_error": attempt.error}
        return row

    def _with_agent(self, grade: GradeRow) -> GradeRow:
        _, shown = self._finished[grade.id, grade.attempt]
        return with_fields(grade, agent=shown, warnings=[*grade.warnings, *stop_warnings(shown)])
