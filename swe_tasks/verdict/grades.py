"""A prediction's grade, as `grade --json` prints it, and the rule that gives it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..harness.records import Outcome, Run
from ..task.evidence import Fidelity, Note
from ..text import gist
from .rules import disarmed

Status = Literal["resolved", "unresolved", "empty-patch", "patch-failed", "error"]

NOT_EXERCISED = "not-exercised"


class Grade(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    model: str = ""
    status: Status
    reasons: list[Note] = []
    warnings: list[Note] = []
    attempt: int = 1
    fidelity: Fidelity = "exact"
    failed_tests: dict[str, Outcome] = {}
    cached: bool = False
    seconds: float = 0.0
    logs: str = ""


class Problem(BaseModel):
    """Something that was not graded, and why."""

    model_config = ConfigDict(frozen=True)

    code: Literal["malformed", "unknown-id", "task-not-graded", "task-error"]
    message: str
    id: str = ""
    line: int = 0


def why_unresolved(run: Run, required: list[str]) -> list[Note]:
    """Empty exactly when `run.resolves(required)`."""
    if run.resolves(required):
        return []
    misses = run.misses(required)
    told = [f"{test}: {run.outcome(test)}. {gist(run.detail(test))}".strip() for test in misses[:5]]
    told += [f"And {len(misses) - 5} more tests."] * (len(misses) > 5)
    return disarmed([run]) + [Note(code="test-failed", message=message) for message in told]
