"""What `verify --json` adds to its results, so that a report needs no task folder."""

import contextlib
from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from ..errors import TaskError
from ..task.folder import SOLUTION, TEST_PATCH, Task
from ..verdict.models import TaskResult
from .drift import drift

_PATCH_BYTES = 100_000


class Entry(TaskResult):
    patches: dict[str, str] = {}  # by their paths in the task folder
    drift: list[str] = []  # with --check: how verified.json differs


class Shard(BaseModel):
    """Each shard tells of all the others, so any one of them shows what is missing."""

    model_config = ConfigDict(frozen=True)

    index: int  # from 1
    plan: list[list[str]]  # the ids in each shard

    @model_validator(mode="after")
    def _is_in_plan(self) -> Self:
        if not 1 <= self.index <= len(self.plan):
            raise ValueError(f"the plan has no shard {self.index}")
        return self


def entry(task: Task, result: TaskResult, *, check: bool) -> Entry:
    patches = {}
    for name in (SOLUTION, TEST_PATCH):
        with contextlib.suppress(TaskError, OSError):  # the result says what is wrong
            data = task.data(name)
            text = data[:_PATCH_BYTES].decode("utf-8-sig", "backslashreplace")
            rest = len(data) - _PATCH_BYTES
            patches[name] = text.replace("\r\n", "\n") + f"\n[and {rest} more bytes]\n" * (rest > 0)
    return Entry(**vars(result), patches=patches, drift=drift(task, result) if check else [])
