"""The result of verifying a task, as the API returns it and `--json` prints it."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from ..harness.job import Phase
from ..harness.records import Outcome
from ..task.evidence import Conclusion, Note


class Outcomes(BaseModel):
    """One test's outcome in each repeat of each phase."""

    model_config = ConfigDict(frozen=True)

    base: list[Outcome]
    fixed: list[Outcome]


class Check(BaseModel):
    """One of the further checks of `--controls` or `--strength`."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["control", "hunk", "wrong-fix", "right-fix"]
    name: str
    holds: bool
    detail: str


class TaskResult(Conclusion):
    title: str = ""
    tests: dict[str, Outcomes] = {}
    failures: dict[str, dict[Phase, str]] = {}  # by test: the end of what each phase said of it
    checks: list[Check] = []
    runner: str = ""
    cached: bool = False
    timings: dict[str, float] = {}  # seconds of work by step; steps overlap
    logs: str = ""  # the folder of the full logs

    def amended(
        self,
        *,
        reasons: Sequence[Note] = (),
        warnings: Sequence[Note] = (),
        checks: Sequence[Check] = (),
    ) -> Self:
        """With further findings. A further reason makes the task invalid."""
        return self.model_copy(
            update={
                "verdict": "invalid" if reasons else self.verdict,
                "reasons": [*self.reasons, *reasons],
                "warnings": [*self.warnings, *warnings],
                "checks": [*self.checks, *checks],
            }
        )


def exit_status(results: Iterable[Conclusion]) -> int:
    verdicts = {result.verdict for result in results}
    return 3 if "error" in verdicts else int(not verdicts <= {"valid", "needs-hardware"})
