"""The change that a task is made of, and the error for one that can't make a task."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ..errors import UsageError


class UnfitError(UsageError):
    """A commit that can't make a task. `code` is the reason for which `mine` drops it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Change:
    """The step from `base` to `head`. `git_dir` holds both."""

    git_dir: Path
    base: str
    head: str
    day: date
    title: str
    body: str
    pr: int | None
