"""Result files: what `verify --json`, `grade --json` and `report --format json` write."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError, field_validator

from ..errors import UsageError
from ..pipeline.entries import Entry, Shard
from ..verdict.grades import Grade, Problem

_REMEDY = "Give a file that `swe-tasks verify --json` or `swe-tasks grade --json` wrote."


class Gap(BaseModel):
    """A shard, as I/N, and those of its tasks that have no result."""

    shard: str
    tasks: list[str]


class Report(BaseModel):
    schema_version: Literal[1] = 1
    tasks: list[Entry] = []
    results: list[Grade] = []
    unanswered: dict[str, list[str]] = {}  # by model: tasks for which it gave no prediction
    problems: list[Problem] = []
    missing: list[Gap] = []

    @field_validator("tasks")
    @classmethod
    def _have_outcomes(cls, tasks: list[Entry]) -> list[Entry]:
        for task in tasks:
            if not all(test.base and test.fixed for test in task.tests.values()):
                raise ValueError(f"a test of {task.id} lacks the outcomes of a phase")
        return tasks


class _Score(BaseModel):
    model: str
    missing: list[str] = []


class _File(Report):
    scores: list[_Score] = []
    shard: Shard | None = None


def read_results(path: Path) -> Report:
    """A shard's file lists all shards of its run as missing. Merging strikes out what is there."""
    data = path.read_bytes()
    if not data.strip():
        raise UsageError(f"{path} is empty: the run that was to write it did not finish. Rerun it.")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not JSON ({error}). {_REMEDY}") from None
    if not isinstance(document, dict) or document.keys().isdisjoint({"tasks", "results"}):
        raise UsageError(f"{path} has neither `tasks` nor `results`. {_REMEDY}")
    if (version := document.get("schema_version", 1)) != 1:
        remedy = "Upgrade swe-tasks." if isinstance(version, int) and version > 1 else _REMEDY
        raise UsageError(
            f"{path} has schema_version {version!r}, but only the number 1 is read here. {remedy}"
        )
    try:
        file = _File.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise UsageError(f"{path}: `{place}`: {first['msg']}. {_REMEDY}") from None
    plan = file.shard.plan if file.shard else []
    planned = [Gap(shard=f"{index}/{len(plan)}", tasks=ids) for index, ids in enumerate(plan, 1)]
    return Report(
        tasks=file.tasks,
        results=list(_numbered(file.results)),
        unanswered=file.unanswered | {score.model: score.missing for score in file.scores},
        problems=file.problems,
        missing=[*file.missing, *planned],
    )


def _numbered(grades: list[Grade]) -> Iterator[Grade]:
    """Within one file, a model's second grade for a task is its second attempt."""
    seen: Counter[tuple[str, str]] = Counter()
    for grade in grades:
        seen[grade.id, grade.model] += 1
        has_number = "attempt" in grade.model_fields_set
        attempt = grade.attempt if has_number else seen[grade.id, grade.model]
        yield grade.model_copy(update={"attempt": attempt})
