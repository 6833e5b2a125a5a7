"""Many result files as one."""

from collections.abc import Iterable
from typing import get_args

from ..pipeline.entries import Entry
from ..task.evidence import Note, Verdict
from ..verdict.grades import Grade, Problem
from .reading import Gap, Report


def merge(files: Iterable[Report]) -> Report:
    """A later result replaces an earlier one, but no `error` and no better one hides a finding."""
    tasks: dict[str, Entry] = {}
    grades: dict[tuple[str, str, int], Grade] = {}
    unanswered: dict[str, set[str]] = {}
    problems: dict[Problem, None] = {}
    planned: dict[str, set[str]] = {}
    for file in files:
        for task in file.tasks:
            tasks[task.id] = _either_task(tasks.get(task.id, task), task)
        for grade in file.results:
            key = grade.id, grade.model, grade.attempt
            grades[key] = _either_grade(grades.get(key, grade), grade)
        for model, ids in file.unanswered.items():
            unanswered.setdefault(model, set()).update(ids)
        problems |= dict.fromkeys(file.problems)
        for gap in file.missing:
            planned.setdefault(gap.shard, set()).update(gap.tasks)
    for id, model, _ in grades:
        unanswered.get(model, set()).discard(id)
    gaps = (Gap(shard=shard, tasks=sorted(ids - tasks.keys())) for shard, ids in planned.items())
    return Report(
        tasks=[tasks[id] for id in sorted(tasks)],
        results=[grades[key] for key in sorted(grades)],
        unanswered={model: sorted(ids) for model, ids in unanswered.items() if ids},
        problems=list(problems),
        missing=[gap for gap in gaps if gap.tasks],
    )


def _either_task(old: Entry, new: Entry) -> Entry:
    if old.verdict == new.verdict:
        return new
    # These two say only that a machine could not tell.
    for undecided in ("error", "needs-hardware"):
        if undecided in (old.verdict, new.verdict):
            return old if new.verdict == undecided else new
    better, worse = sorted((old, new), key=lambda task: get_args(Verdict).index(task.verdict))
    return worse.amended(warnings=[_conflict(better.verdict)])


def _either_grade(old: Grade, new: Grade) -> Grade:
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
