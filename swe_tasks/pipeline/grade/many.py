"""Grade many predictions, and account for every one that is not graded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from swe_tasks.errors import MachineError, TaskError, UsageError
from swe_tasks.pipeline.error_notes import note_from_error
from swe_tasks.pipeline.result_file import (
    GradedTask,
    GradeRow,
    graded_task,
    patch_text,
)
from swe_tasks.pipeline.scheduling.executor import Executor, TaskCall
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.pipeline.scheduling.shards import runtime_of
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.folder import SOLUTION, Task
from swe_tasks.task.notes import Note
from swe_tasks.task.sets import set_version
from swe_tasks.text import as_utf8
from swe_tasks.verdict.comparisons import Comparison, compare_models
from swe_tasks.verdict.grades import AGENT_FAILED, Grade, Problem, with_failed_controls
from swe_tasks.verdict.models import with_fields
from swe_tasks.verdict.scores import Score, score

from .eligibility import require_gradable
from .one import error_grade, grade_from_error, grade_patch
from .options import DEFAULT_OPTIONS, GradeOptions
from .predictions import Prediction


class GradeSummary(BaseModel):
    """All that `grade --json` prints."""

    results: list[GradeRow]
    scores: list[Score]
    comparisons: list[Comparison]
    problems: list[Problem]
    sets: dict[str, dict[str, GradedTask]]  # by the set's version, and then by id
    not_predicted: list[str] = []  # the tasks that --only-predicted has left out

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


def folders_by_id(folders: list[Path]) -> dict[str, Path]:
    """The tasks' folders, by their ids in lower case."""
    found: dict[str, Path] = {}
    for folder in folders:
        other = found.setdefault(folder.name.lower(), folder)
        if other != folder:
            raise UsageError(
                f"{other} and {folder} have the same id, in some letter case. Rename one."
            )
    return found


def grade_predictions(
    predictions: list[Prediction],
    folders: list[Path],
    executor: Executor,
    options: GradeOptions = DEFAULT_OPTIONS,
    *,
    only_predicted: bool = False,
    on_grade: Callable[[Grade, int], None] = lambda grade, total: None,
) -> GradeSummary:
    """Grade the predictions for the tasks in `folders`, and score each model.

    With `only_predicted`, a task counts only if some model has a prediction for it.
    `on_grade` gets each grade as soon as it is known, and how many there will be.
    """
    folder_by_id = folders_by_id(folders)
    version = set_version(folders)
    counted = folders
    if only_predicted:
        predicted = {prediction.id.lower() for prediction in predictions}
        counted = [folder for folder in folders if folder.name.lower() in predicted]
    summaries, problems = find_gradable(counted, executor)

    gradable: dict[Prediction, Path] = {}
    for prediction in predictions:
        folder = folder_by_id.get(prediction.id.lower())
        if folder is None:
            problems.append(_unknown_id(prediction, folders))
        elif folder in summaries:
            gradable[prediction] = folder

    rows: dict[Prediction, GradeRow] = {}
    for prediction, grade in _grade_each(gradable, summaries, executor, options):
        rows[prediction] = _row(grade, prediction, version)
        on_grade(rows[prediction], len(gradable))

    results = with_failed_controls([rows[prediction] for prediction in gradable])
    fidelities = {folder.name: summary.fidelity for folder, summary in summaries.items()}
    models = dict.fromkeys(prediction.model for prediction in predictions)  # each once, in order
    tasks = {
        folder.name: graded_task(Task(folder), summaries[folder]) for folder in sorted(summaries)
    }
    return GradeSummary(
        results=results,
        scores=[score(model, results, fidelities) for model in models],
        comparisons=compare_models(results, dict.fromkeys(models, fidelities)),
        problems=sorted(problems, key=lambda problem: (problem.line, problem.id)),
        sets={version: tasks},
        not_predicted=sorted(folder.name for folder in set(folders) - set(counted)),
    )


def find_gradable(
    folders: list[Path], executor: Executor
) -> tuple[dict[Path, VerdictSummary], list[Problem]]:
    """The verdict of each task that can score a model, and a problem for each that can't."""
    calls: dict[Path, TaskCall[VerdictSummary | Problem]] = {}
    for folder in folders:
        calls[folder] = TaskCall(folder, require_gradable, partial(_not_graded, folder.name))
    summaries = {}
    problems = []
    for folder, answer in executor.run(calls):
        if isinstance(answer, Problem):
            problems.append(answer)
        else:
            summaries[folder] = answer
    return summaries, problems


def _grade_each(
    predictions: dict[Prediction, Path],
    summaries: dict[Path, VerdictSummary],
    executor: Executor,
    options: GradeOptions,
) -> Iterator[tuple[Prediction, Grade]]:
    """Yield the grade of each prediction, which is given with its task, as soon as it is known."""
    requests: dict[GradeRequest, list[Prediction]] = {}
    for prediction, folder in predictions.items():
        if prediction.agent_error:
            reason = Note(code=AGENT_FAILED, message=as_utf8(prediction.agent_error))
            yield prediction, error_grade(folder.name, summaries[folder], reason)
        else:
            requests.setdefault(GradeRequest(folder, prediction.patch), []).append(prediction)

    # By runtime, so that an environment's tasks run together, and then by task, for its control.
    queue = sorted(requests, key=lambda request: (runtime_of(request.folder), request.folder))
    calls = {request: _grade_call(request, summaries[request.folder], options) for request in queue}
    for request, grade in executor.run(calls):
        for prediction in requests[request]:
            yield prediction, grade


def _row(grade: Grade, prediction: Prediction, version: str) -> GradeRow:
    return with_fields(
        GradeRow(**dict(grade)),
        model=prediction.model,
        attempt=prediction.attempt,
        patch=patch_text(prediction.patch),
        set_version=version,
        instruction=prediction.instruction,
    )


def _grade_call(
    request: GradeRequest, summary: VerdictSummary, options: GradeOptions
) -> TaskCall[Grade]:
    function = partial(_grade, summary=summary, patch=request.patch, options=options)
    on_error = partial(grade_from_error, request.folder.name, summary)
    return TaskCall(request.folder, function, on_error)


def _grade(
    task: Task, session: Session, summary: VerdictSummary, patch: bytes, options: GradeOptions
) -> Grade:
    device = task.manifest.device
    # On a cluster, the worker that has found the task gradable may be another one.
    if not session.runner.has_device(device):
        raise MachineError(f"a worker lacks {device}", "Use workers that all have it.")
    return grade_patch(task, summary, patch, session, options)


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
