"""What `verify --json` adds to its results, so that a report needs no task folder."""

from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from swe_tasks.errors import TaskError
from swe_tasks.task.folder import SOLUTION, TEST_PATCH, Task
from swe_tasks.verdict.models import TaskResult

from .verify.drift import drift

_PATCH_BYTES = 100_000


class ResultRow(TaskResult):
    """One task in a result file."""

    patches: dict[str, str] = {}  # by their paths in the task folder
    drift: list[str] = []  # with --check: how verified.json differs


class Shard(BaseModel):
    """Which shard a result file holds.

    It lists the other shards too, so that any one file shows what is missing.
    """

    model_config = ConfigDict(frozen=True)

    index: int  # from 1
    plan: list[list[str]]  # the ids in each shard

    @model_validator(mode="after")
    def _is_in_plan(self) -> Self:
        if not 1 <= self.index <= len(self.plan):
            raise ValueError(f"the plan has no shard {self.index}")
        return self


def result_row(task: Task, result: TaskResult, *, check: bool) -> ResultRow:
    """The result with the task's patches and, with `check`, its drift."""
    patches = {}
    for name in (SOLUTION, TEST_PATCH):
        try:
            patches[name] = _patch_text(task.data(name))
        except (TaskError, OSError):
            continue  # the result says what is wrong
    differences = drift(task, result) if check else []
    return ResultRow(**dict(result), patches=patches, drift=differences)


def _patch_text(data: bytes) -> str:
    """A patch as text with LF line endings, cut short if it is long."""
    text = data[:_PATCH_BYTES].decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n")
    if len(data) > _PATCH_BYTES:
        text += f"\n[and {len(data) - _PATCH_BYTES} more bytes]\n"
    return text
