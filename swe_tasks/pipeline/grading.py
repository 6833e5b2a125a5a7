"""Grade many predictions, and account for every one that is not graded."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from ..errors import MachineError, TaskError, UsageError
from ..task.evidence import Conclusion
from ..task.folder import SOLUTION, Task
from ..verdict.grades import Grade, Problem
from ..verdict.scores import Score, score
from .eligible import require_eligible
from .grade import grade_patch
from .predictions import Prediction
from .session import Session
from .shards import runtime_of
from .spread import Cluster, spread
from .verify import note_of


class Grading(BaseModel):
    results: list[Grade]
    scores: list[Score]
    problems: list[Problem]

    @property
    def exit_status(self) -> int:
        met_error = any(grade.status == "error" for grade in self.results)
        return 3 if met_error or any(p.code == "task-error" for p in self.problems) else 0


@dataclass(frozen=True)
class Work:
    """One patch for one task, however many predictions hold it."""

    folder: Path
    conclusion: Conclusion
    patch: bytes
    predictions: list[Prediction]


def gold_predictions(folders: list[Path]) -> list[Prediction]:
    """Each task's own solution. A task that has none is not valid, and is named as such later."""
    tasks = (task for task in map(Task, folders) if (task.folder / SOLUTION).is_file())
    return [Prediction(task.id, "gold", (task.folder / SOLUTION).read_bytes()) for task in tasks]


def grade_predictions(
    predictions: list[Prediction],
    folders: list[Path],
    place: Session | Cluster,
    *,
    use_cache: bool = True,
    on_grade: Callable[[Grade, int], None] = lambda grade, total: None,
) -> Grading:
    """`on_grade` gets each grade as soon as it is known, and how many there will be."""
    by_id = {folder.name.lower(): folder for folder in folders}
    if len(by_id) < len(folders):
        raise UsageError("two tasks have ids that differ only in letter case. Rename one.")
    problems = [_unknown(p, folders) for p in predictions if p.id.lower() not in by_id]
    conclusions: dict[Path, Conclusion] = {}
    for folder, _, found in spread(place, _admit, ((folder, None) for folder in folders)):
        if isinstance(found, Exception):
            problems.append(_not_graded(folder.name, found))
        else:
            conclusions[folder] = found
    works: dict[tuple[Path, bytes], Work] = {}
    for prediction in predictions:
        if (home := by_id.get(prediction.id.lower())) and home in conclusions:
            work = Work(home, conclusions[home], prediction.patch, [])
            works.setdefault((home, prediction.patch), work).predictions.append(prediction)
    queue = sorted(works.values(), key=lambda work: runtime_of(work.folder))
    total = sum(len(work.predictions) for work in queue)
    grades: dict[Prediction, Grade] = {}
    for _, (work, _), grade in spread(place, _grade, ((w.folder, (w, use_cache)) for w in queue)):
        if isinstance(grade, Exception):
            facts = {"id": work.folder.name, "fidelity": work.conclusion.fidelity}
            grade = Grade(**facts, status="error", reasons=[note_of(grade)])
        for prediction in work.predictions:
            who = {"model": prediction.model, "attempt": prediction.attempt}
            grades[prediction] = grade.model_copy(update=who)
            on_grade(grades[prediction], total)
    results = [grades[prediction] for prediction in predictions if prediction in grades]
    tasks = {folder.name: conclusion.fidelity for folder, conclusion in conclusions.items()}
    scores = [score(model, results, tasks) for model in dict.fromkeys(p.model for p in predictions)]
    return Grading(
        results=results, scores=scores, problems=sorted(problems, key=lambda p: (p.line, p.id))
    )


def _admit(task: Task, session: Session, _: None) -> Conclusion | Exception:
    try:
        conclusion = require_eligible(task, session)
        if not session.runner.has_device(task.manifest.device):
            raise TaskError(f"it needs {task.manifest.device}, which this machine lacks.")
    except (TaskError, MachineError) as error:
        return error
    return conclusion


def _grade(task: Task, session: Session, order: tuple[Work, bool]) -> Grade | Exception:
    work, use_cache = order
    # In a cluster, another worker may have admitted the task.
    if task.manifest.device != "cpu" and not session.runner.has_device(task.manifest.device):
        return MachineError(f"a worker lacks {task.manifest.device}. Use workers that all have it.")
    return grade_patch(task, work.conclusion, work.patch, session, use_cache=use_cache)


def _not_graded(id: str, error: Exception) -> Problem:
    return Problem(
        code="task-not-graded" if isinstance(error, TaskError) else "task-error",
        id=id,
        message=f"{id} is not graded, and counts for no model: {error}",
    )


def _unknown(prediction: Prediction, folders: list[Path]) -> Problem:
    whole = [folder.name for folder in folders if folder.name.endswith(f"-{prediction.id}")]
    remedy = f"Did you mean {whole[0]}?" if whole else "Check the id, or name the set with --tasks."
    message = (
        f"line {prediction.line}: no task is called {prediction.id}, so it was not graded. {remedy}"
    )
    return Problem(code="unknown-id", id=prediction.id, line=prediction.line, message=message)
