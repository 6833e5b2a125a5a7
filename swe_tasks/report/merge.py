"""Many result files as one."""

from collections.abc import Iterable
from typing import get_args

from swe_tasks.pipeline.result_file import GradedTask, GradeRow, ResultRow
from swe_tasks.task.evidence import Verdict
from swe_tasks.task.notes import Note
from swe_tasks.verdict.grades import Problem

from .result_files import MissingShard, ResultSet


def merge(files: Iterable[ResultSet]) -> ResultSet:
    """One set that holds the results of all `files`.

    A later result replaces an earlier one, but no `error` and no better result hides a finding.
    """
    files = list(files)
    tasks = _merged_tasks(files)
    grades = _merged_grades(files)
    problems: list[Problem] = []
    sets: dict[str, dict[str, GradedTask]] = {}
    not_predicted: set[str] = set()
    for file in files:
        problems += file.problems
        not_predicted.update(file.not_predicted)
        for version, graded in file.sets.items():
            sets.setdefault(version, {}).update(graded)
    return ResultSet(
        tasks=tasks,
        results=grades,
        unanswered=_still_unanswered(files, grades),
        sets=sets,
        not_predicted=sorted(not_predicted - {grade.id for grade in grades}),
        problems=list(dict.fromkeys(problems)),
        missing=_still_missing(files, tasks),
    )


def _merged_tasks(files: list[ResultSet]) -> list[ResultRow]:
    tasks: dict[str, ResultRow] = {}
    for file in files:
        for task in file.tasks:
            tasks[task.id] = _either_task(tasks.get(task.id, task), task)
    return [tasks[task_id] for task_id in sorted(tasks)]


def _merged_grades(files: list[ResultSet]) -> list[GradeRow]:
    grades: dict[tuple[str, str, str, int], GradeRow] = {}
    for file in files:
        for grade in file.results:
            key = (grade.id, grade.model, grade.instruction or "full", grade.attempt)
            grades[key] = _either_grade(grades.get(key, grade), grade)
    return [grades[key] for key in sorted(grades)]


def _still_unanswered(files: list[ResultSet], grades: list[GradeRow]) -> dict[str, list[str]]:
    """By model, the tasks for which no file has a prediction."""
    unanswered: dict[str, set[str]] = {}
    for file in files:
        for model, ids in file.unanswered.items():
            unanswered.setdefault(model, set()).update(ids)
    for grade in grades:
        if grade.model in unanswered:
            unanswered[grade.model].discard(grade.id)
    return {model: sorted(ids) for model, ids in unanswered.items() if ids}


def _still_missing(files: list[ResultSet], tasks: list[ResultRow]) -> list[MissingShard]:
    """The shards that have tasks for which no file has a result."""
    planned: dict[str, set[str]] = {}
    for file in files:
        for missing in file.missing:
            planned.setdefault(missing.shard, set()).update(missing.tasks)
    present = {task.id for task in tasks}
    shards = []
    for shard, ids in planned.items():
        if ids - present:
            shards.append(MissingShard(shard=shard, tasks=sorted(ids - present)))
    return shards


def _either_task(old: ResultRow, new: ResultRow) -> ResultRow:
    """Which of two results for one task stands."""
    if old.verdict == new.verdict:
        return new
    # These two say only that a machine could not tell.
    for undecided in ("error", "needs-hardware"):
        if undecided in (old.verdict, new.verdict):
            return old if new.verdict == undecided else new
    better, worse = sorted((old, new), key=lambda task: get_args(Verdict).index(task.verdict))
    return worse.amended(warnings=[_conflict(better.verdict)])


def _either_grade(old: GradeRow, new: GradeRow) -> GradeRow:
    """Which of two grades for one attempt stands."""
    if old.status in (new.status, "error"):
        return new
    if new.status == "error":
        return old
    better, worse = sorted((old, new), key=lambda grade: grade.status != "resolved")
    return worse.model_copy(update={"reasons": [*worse.reasons, _conflict(better.status)]})


def _conflict(other: str) -> Note:
    return Note(
        code="conflicting-results",
        message=f"Another result says {other}. If one is out of date, leave its file out.",
    )
