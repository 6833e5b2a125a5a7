"""What `lint` can find. The codes are stable, and docs/lint.md explains each."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ...errors import TaskError

Severity = Literal["error", "warning"]
Code = Literal[
    "bad-task",
    "needs-source",
    "malformed-patch",
    "empty-patch",
    "patch-does-not-apply",
    "solution-edits-tests",
    "no-test",
    "test-syntax",
    "no-assertion",
    "source-text-test",
    "instruction-leaks-fix",
    "instruction-leaks-pr",
    "draft-instruction",
    "stale-evidence",
    "ignored-by-git",
    "duplicate",
]


class Finding(BaseModel):
    model_config = ConfigDict(frozen=True)

    severity: Severity
    code: Code
    file: str  # relative to the task's folder
    line: int | None = None
    message: str


def error(code: Code, file: str, message: str, line: int | None = None) -> Finding:
    return Finding(severity="error", code=code, file=file, line=line, message=message)


def warning(code: Code, file: str, message: str, line: int | None = None) -> Finding:
    return Finding(severity="warning", code=code, file=file, line=line, message=message)


def refusal(code: Code, file: str, raised: TaskError | OSError) -> Finding:
    """An error in the words that `verify` would use."""
    place = re.match(rf"{re.escape(file)}:(\d+): ", str(raised))
    return error(code, file, str(raised), int(place[1]) if place else None)
