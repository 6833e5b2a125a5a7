"""Each way of failing, with its exit status. A message names the cause and the remedy.

Code that needs a part of a message takes it from the error's attributes, never from its text.
"""

import traceback
from pathlib import Path
from typing import Literal

INTERNAL_FAULT_STATUS = 3


class SweTasksError(Exception):
    """The base of all errors that swe-tasks raises on purpose."""

    exit_status = 3


class UsageError(SweTasksError):
    """A wrong call, or input that can't be read."""

    exit_status = 2


class MachineError(SweTasksError):
    """We or the machine failed. This says nothing about a task or a model."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}. {remedy}" if remedy else cause)
        self.cause = cause


class ControlError(MachineError):
    """A task's own solution does not resolve it here, so no attempt at it can be graded."""


class TaskError(SweTasksError):
    """The task is at fault. `code` is the reason that its verdict gives."""

    exit_status = 1
    code: Literal["bad-task", "patch-does-not-apply"] = "bad-task"

    def __init__(
        self, cause: str, remedy: str = "", *, file: str = "", line: int | None = None
    ) -> None:
        self.cause = cause
        self.file = file
        self.line = line
        self.problem = f"{cause}. {remedy}" if remedy else cause  # all but the place
        self.place = f"{file}:{line}" if line else file
        super().__init__(f"{self.place}: {self.problem}" if file else self.problem)


class PatchError(TaskError):
    """A patch is malformed, or does not fit its snapshot."""

    code = "patch-does-not-apply"


class HunkCountError(PatchError):
    """A hunk's header counts other lines than follow it, which `import --recount` can mend."""


def describe_internal_fault(error: BaseException) -> str:
    """One line on an exception that nobody expected, with the way to learn more."""
    where = ""
    frames = traceback.extract_tb(error.__traceback__)
    if frames:
        file = Path(frames[-1].filename)
        where = f" at {file.parent.name}/{file.name}:{frames[-1].lineno}"
    return (
        f"swe-tasks has a bug: {error!r}{where}. "
        "Run it again with --debug for the traceback, and please report that."
    )
