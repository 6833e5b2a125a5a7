"""The result of verifying a task, as the API returns it and `--json` prints it."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from swe_tasks.harness.contract.job import Phase
from swe_tasks.harness.contract.report import Outcome
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.notes import Note

from .rules import verdict_for

_Model = TypeVar("_Model", bound=BaseModel)


def with_fields(model: _Model, /, **changes: object) -> _Model:
    """A copy of a result with some fields changed. Unlike `model_copy`, it checks the changes."""
    unknown = changes.keys() - type(model).model_fields.keys()
    if unknown:
        raise TypeError(f"{type(model).__name__} has no field {min(unknown)}")
    return type(model).model_validate(dict(model) | changes)


class PhaseOutcomes(BaseModel):
    """One test's outcome in each repeat of each phase."""

    model_config = ConfigDict(frozen=True)

    base: list[Outcome]
    fixed: list[Outcome]


class Check(BaseModel):
    """One of the further checks of `--controls` or `--strength`."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["control", "hunk", "mutant", "wrong-fix", "right-fix"]
    name: str
    holds: bool
    detail: str


class TaskResult(VerdictSummary):
    """All that verifying a task has found. docs/reference/verdicts.md describes the fields."""

    title: str = ""
    tests: dict[str, PhaseOutcomes] = {}
    failures: dict[str, dict[Phase, str]] = {}  # by test: the end of its failure in each phase
    changing_ids: list[str] = []  # those of `tests` that count for nothing, as they are not steady
    checks: list[Check] = []
    mutants: list[Check] = []  # apart from `checks`, as one that survives may be right
    runner: str = ""
    cached: bool = False
    timings: dict[str, float] = {}  # seconds of work by step; steps overlap
    longest_test: float = 0.0  # in seconds, of the tests that have come to an end
    logs: str = ""  # the folder of the full logs

    def amended(
        self,
        *,
        reasons: Sequence[Note] = (),
        warnings: Sequence[Note] = (),
        checks: Sequence[Check] = (),
    ) -> Self:
        """A copy with further findings. A further reason makes the task invalid."""
        verdict = self.verdict
        if reasons:
            verdict = verdict_for(reasons, check_failed=True)
        return with_fields(
            self,
            verdict=verdict,
            reasons=[*self.reasons, *reasons],
            warnings=[*self.warnings, *warnings],
            checks=[*self.checks, *checks],
        )


def exit_status(results: Iterable[VerdictSummary]) -> int:
    """The status of a command with these results: 3 for an error, 1 for a task that fails."""
    verdicts = {result.verdict for result in results}
    if "error" in verdicts:
        return 3
    if verdicts <= {"valid", "needs-hardware"}:
        return 0
    return 1
