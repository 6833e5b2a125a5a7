"""`verified.json`: a recorded verdict."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from swe_tasks.harness.contract.job import Isolation
from swe_tasks.harness.contract.report import SESSION

from .manifest import BuildName
from .notes import WHEEL_HOLDS_FIX, Note, WarningCode

Verdict = Literal["valid", "needs-hardware", "inconclusive", "invalid", "flaky", "error"]
Fidelity = Literal["exact", "reconstructed", "approximate"]


class VerdictSummary(BaseModel):
    """What verifying a task has found."""

    model_config = ConfigDict(frozen=True)

    id: str
    verdict: Verdict
    reasons: list[Note] = []
    warnings: list[Note] = []
    fail_to_pass: list[str] = []
    pass_to_pass: list[str] = []
    calls: int = 0  # how many invocations tests/test.sh makes with the solution
    isolation: Isolation | None = None  # None in the evidence of 0.1.0, which isolated classes
    build: BuildName = "plain"
    fidelity: Fidelity = "exact"
    not_exercised: list[str] = []
    seconds: float = 0.0

    def warns(self, code: WarningCode) -> bool:
        return any(note.code == code for note in self.warnings)

    @property
    def required(self) -> list[str]:
        """The tests that a fix must pass."""
        return [*self.fail_to_pass, *self.pass_to_pass]

    @property
    def test_files(self) -> set[str]:
        """The files of those tests."""
        return {test.partition("::")[0] for test in self.required if not test.endswith(SESSION)}


class RecordedVerdict(VerdictSummary):
    """All of verified.json. It holds for as long as the task has this `digest`."""

    schema_version: Literal[1] = 1
    digest: str

    @property
    def may_be_rewound(self) -> bool:
        """Whether it bars the task for a wheel that 0.1.0, unlike us, could never rewind."""
        return self.warns(WHEEL_HOLDS_FIX) and self.isolation is None
