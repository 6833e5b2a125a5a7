"""What `lint` can find. The codes are stable, and docs/reference/lint.md explains each."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from swe_tasks.errors import TaskError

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
    "unstated-name",
    "unstated-message",
    "instruction-leaks-fix",
    "instruction-leaks-pr",
    "instruction-leaks-test",
    "instruction-leaks-commit",
    "draft-instruction",
    "stale-evidence",
    "ignored-by-git",
    "duplicate",
]


class Finding(BaseModel):
    """One fault of a task. Only an error makes `lint` fail."""

    model_config = ConfigDict(frozen=True)

    severity: Severity
    code: Code
    file: str  # relative to the task's folder
    line: int | None = None
    message: str
    problem: str = Field(exclude=True)  # the message without the place, which it may start with


def error(code: Code, file: str, message: str, line: int | None = None) -> Finding:
    return Finding(
        severity="error", code=code, file=file, line=line, message=message, problem=message
    )


def warning(code: Code, file: str, message: str, line: int | None = None) -> Finding:
    return Finding(
        severity="warning", code=code, file=file, line=line, message=message, problem=message
    )


def from_exception(code: Code, file: str, raised: TaskError | OSError) -> Finding:
    """An error in the words that `verify` would use."""
    if not isinstance(raised, TaskError) or raised.file != file:
        return error(code, file, str(raised))
    return Finding(
        severity="error",
        code=code,
        file=file,
        line=raised.line,
        message=str(raised),
        problem=raised.problem,
    )
