"""Result files: what `verify --json`, `grade --json` and `report --format json` write."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError, field_validator

from swe_tasks.errors import UsageError
from swe_tasks.pipeline.result_file import GradedTask, GradeRow, ResultRow, Shard
from swe_tasks.verdict.grades import Problem

_REMEDY = "Give a file that `swe-tasks verify --json` or `swe-tasks grade --json` wrote."


class MissingShard(BaseModel):
    """A shard, as I/N, and those of its tasks that have no result."""

    shard: str
    tasks: list[str]


class ResultSet(BaseModel):
    """Verdicts and grades, from one file or merged from several."""

    schema_version: Literal[1] = 1
    tasks: list[ResultRow] = []
    results: list[GradeRow] = []
    unanswered: dict[str, list[str]] = {}  # by model: tasks for which it gave no prediction
    sets: dict[str, dict[str, GradedTask]] = {}  # by the set's version, and then by id
    not_predicted: list[str] = []  # the tasks that --only-predicted has left out
    problems: list[Problem] = []
    missing: list[MissingShard] = []

    @field_validator("tasks")
    @classmethod
    def _have_outcomes(cls, tasks: list[ResultRow]) -> list[ResultRow]:
        for task in tasks:
            if not all(test.base and test.fixed for test in task.tests.values()):
                raise ValueError(f"a test of {task.id} lacks the outcomes of a phase")
        return tasks


class _Score(BaseModel):
    model: str
    missing: list[str] = []


class _File(ResultSet):
    """A result file, with the keys that only `verify` or `grade` writes."""

    scores: list[_Score] = []
    shard: Shard | None = None


def read_results(path: Path) -> ResultSet:
    """Read one result file.

    A shard's file lists all shards of its run as missing. Merging strikes out what is there.
    """
    try:
        file = _File.model_validate(_read_document(path))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise UsageError(f"{path}: `{place}`: {first['msg']}. {_REMEDY}") from None
    missing = list(file.missing)
    if file.shard:
        plan = file.shard.plan
        for index, ids in enumerate(plan, 1):
            missing.append(MissingShard(shard=f"{index}/{len(plan)}", tasks=ids))
    return ResultSet(
        tasks=file.tasks,
        results=list(_numbered(file.results)),
        unanswered=file.unanswered | {score.model: score.missing for score in file.scores},
        sets=file.sets,
        not_predicted=file.not_predicted,
        problems=file.problems,
        missing=missing,
    )


def _read_document(path: Path) -> dict[str, object]:
    """The file's JSON, once it is known to be a result file of a version that we read."""
    data = path.read_bytes()
    if not data.strip():
        raise UsageError(f"{path} is empty: the run that was to write it did not finish. Rerun it.")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not JSON ({error}). {_REMEDY}") from None
    if not isinstance(document, dict) or document.keys().isdisjoint({"tasks", "results"}):
        raise UsageError(f"{path} has neither `tasks` nor `results`. {_REMEDY}")
    version = document.get("schema_version", 1)
    if version != 1:
        is_newer = isinstance(version, int) and version > 1
        remedy = "Upgrade swe-tasks." if is_newer else _REMEDY
        raise UsageError(
            f"{path} has schema_version {version!r}, but only the number 1 is read here. {remedy}"
        )
    return document


def _numbered(grades: list[GradeRow]) -> Iterator[GradeRow]:
    """Give an attempt's number to each grade that lacks one.

    Within one file, a model's second grade for a task is its second attempt.
    """
    seen: Counter[tuple[str, str]] = Counter()
    for grade in grades:
        seen[grade.id, grade.model] += 1
        has_number = "attempt" in grade.model_fields_set
        attempt = grade.attempt if has_number else seen[grade.id, grade.model]
        yield grade.model_copy(update={"attempt": attempt})
