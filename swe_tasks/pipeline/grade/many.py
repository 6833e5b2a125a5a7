"""Grade many predictions, and account for every one that is not graded."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from swe_tasks.errors import MachineError, TaskError, UsageError
from swe_tasks.pipeline.error_notes import note_from_error
from swe_tasks.pipeline.scheduling.executor import Executor, TaskCall
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.pipeline.scheduling.shards import runtime_of
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.folder import SOLUTION, Task
from swe_tasks.verdict.grades import Grade, Problem, with_failed_controls
from swe_tasks.verdict.models import with_fields
from swe_tasks.verdict.scores import Score, score

from .eligibility import require_eligible
from .one import grade_from_error, grade_patch
from .predictions import Prediction


class GradeSummary(BaseModel):
    """All that `grade --json` prints."""

    results: list[Grade]
    scores: list[Score]
    problems: list[Problem]

    @property
    def exit_status(self) -> int:
        """0, unless we or the machine failed, or no task was graded. A miss is no failure."""
        grade_failed = any(grade.status == "error" for grade in self.results)
        task_failed = any(problem.code == "task-error" for problem in self.problems)
        if grade_failed or task_failed:
            return MachineError.exit_status
        if not any(score.tasks for score in self.scores):
            return TaskError.exit_status
        return 0


@dataclass(frozen=True)
class GradeRequest:
    """One patch for one task. It is graded once, however many predictions hold it."""

    folder: Path
    patch: bytes


def gold_predictions(folders: list[Path]) -> list[Prediction]:
    """Each task's own solution. A task that has none is not valid, and is named as such later."""
    predictions = []
    for folder in folders:
        task = Task(folder)
        solution = task.folder / SOLUTION
        if solution.is_file():
            predictions.append(Prediction(task.id, "gold", solution.read_bytes()))
    return predictions


def grade_predictions(
    predictions: list[Prediction],
    folders: list[Path],
    executor: Executor,
    *,
    use_cache: bool = True,
    on_grade: Callable[[Grade, int], None] = lambda grade, total: None,
) -> GradeSummary:
    """Grade the predictions for the tasks in `folders`, and score each model.

    `on_grade` gets each grade as soon as it is known, and how many there will be.
    """
    folder_by_id = {folder.name.lower(): folder for folder in folders}
    if len(folder_by_id) < len(folders):
        raise UsageError("two tasks have ids that differ only in letter case. Rename one.")
    summaries, problems = _find_gradable(folders, executor)

    requests: dict[GradeRequest, list[Prediction]] = {}
    for prediction in predictions:
        folder = folder_by_id.get(prediction.id.lower())
        if folder is None:
            problems.append(_unknown_id(prediction, folders))
        elif folder in summaries:
            requests.setdefault(GradeRequest(folder, prediction.patch), []).append(prediction)

    # By runtime, so that an environment's tasks run together, and then by task, for its control.
    queue = sorted(requests, key=lambda request: (runtime_of(request.folder), request.folder))
    calls = {
        request: _grade_call(request, summaries[request.folder], use_cache) for request in queue
    }
    total = sum(len(holders) for holders in requests.values())
    grades: dict[Prediction, Grade] = {}
    for request, grade in executor.run(calls):
        for prediction in requests[request]:
            grades[prediction] = with_fields(
                grade, model=prediction.model, attempt=prediction.attempt
            )
            on_grade(grades[prediction], total)

    results = [grades[prediction] for prediction in predictions if prediction in grades]
    results = with_failed_controls(results)
    fidelities = {folder.name: summary.fidelity for folder, summary in summaries.items()}
    models = dict.fromkeys(prediction.model for prediction in predictions)  # each once, in order
    return GradeSummary(
        results=results,
        scores=[score(model, results, fidelities) for model in models],
        problems=sorted(problems, key=lambda problem: (problem.line, problem.id)),
    )


def _find_gradable(
    folders: list[Path], executor: Executor
) -> tuple[dict[Path, VerdictSummary], list[Problem]]:
    """The verdict of each task that can score a model, and a problem for each that can't."""
    calls: dict[Path, TaskCall[VerdictSummary | Problem]] = {}
    for folder in folders:
        calls[folder] = TaskCall(folder, _check_gradable, partial(_not_graded, folder.name))
    summaries = {}
    problems = []
    for folder, answer in executor.run(calls):
        if isinstance(answer, Problem):
            problems.append(answer)
        else:
            summaries[folder] = answer
    return summaries, problems


def _check_gradable(task: Task, session: Session) -> VerdictSummary:
    """Return the task's verdict. Raise if the task can't score a model on this machine."""
    summary = require_eligible(task, session)
    if not session.runner.has_device(task.manifest.device):
        raise TaskError(f"it needs {task.manifest.device}, which this machine lacks.")
    return summary


def _grade_call(request: GradeRequest, summary: VerdictSummary, use_cache: bool) -> TaskCall[Grade]:
    function = partial(_grade, summary=summary, patch=request.patch, use_cache=use_cache)
    error_grade = partial(grade_from_error, request.folder.name, summary)
    return TaskCall(request.folder, function, error_grade)


def _grade(
    task: Task, session: Session, summary: VerdictSummary, patch: bytes, use_cache: bool
) -> Grade:
    device = task.manifest.device
    # On a cluster, the worker that has found the task gradable may be another one.
    if not session.runner.has_device(device):
        raise MachineError(f"a worker lacks {device}", "Use workers that all have it.")
    return grade_patch(task, summary, patch, session, use_cache=use_cache)


def _not_graded(task_id: str, error: Exception) -> Problem:
    reason = note_from_error(error).message
    return Problem(
        code="task-not-graded" if isinstance(error, TaskError) else "task-error",
        id=task_id,
        message=f"{task_id} is not graded, and counts for no model: {reason}",
    )


def _unknown_id(prediction: Prediction, folders: list[Path]) -> Problem:
    """The problem of a prediction for no task. Its id may be only the number of one."""
    full_ids = [folder.name for folder in folders if folder.name.endswith(f"-{prediction.id}")]
    remedy = "Check the id, or name the set with --tasks."
    if full_ids:
        remedy = f"Did you mean {full_ids[0]}?"
    message = (
        f"line {prediction.line}: no task is called {prediction.id}, so it was not graded. {remedy}"
    )
    return Problem(code="unknown-id", id=prediction.id, line=prediction.line, message=message)
