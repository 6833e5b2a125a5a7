"""The change that a task is made of, and the error for one that can't make a task."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from swe_tasks.errors import UsageError
from swe_tasks.task.notes import NoteCode


class UnusableCommitError(UsageError):
    """A commit that can't make a task. `code` is the reason for which `mine` drops it."""

    def __init__(self, code: NoteCode, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Change:
    """The step from the commit `base` to the commit `head`, and what its author says of it."""

    git_dir: Path  # a repository that holds both commits
    base: str
    head: str
    day: date  # when it was committed or merged
    title: str
    body: str
    pr: int | None
    label: str = ""  # what to call it, if `head` is a commit of our own making

    @property
    def name(self) -> str:
        """What a message calls the change."""
        return self.label or self.head[:12]
