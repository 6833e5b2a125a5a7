"""`verified.json`: a recorded verdict."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..harness.job import Build

Verdict = Literal["valid", "needs-hardware", "inconclusive", "invalid", "flaky", "error"]
Fidelity = Literal["exact", "reconstructed", "approximate"]


# The warning that bars a task from being graded, checked out or exported.
WHEEL_HOLDS_FIX = "wheel-holds-fix"


class Note(BaseModel):
    """A reason or a warning."""

    model_config = ConfigDict(frozen=True)

    code: str
    message: str


class Conclusion(BaseModel):
    """What verifying a task has found."""

    model_config = ConfigDict(frozen=True)

    id: str
    verdict: Verdict
    reasons: list[Note] = []
    warnings: list[Note] = []
    fail_to_pass: list[str] = []
    pass_to_pass: list[str] = []
    calls: int = 0  # how often tests/test.sh hands over tests with the solution
    build: Build = "plain"
    fidelity: Fidelity = "exact"
    not_exercised: list[str] = []
    seconds: float = 0.0

    @property
    def required(self) -> list[str]:
        """The tests that a fix must pass."""
        return [*self.fail_to_pass, *self.pass_to_pass]


class Evidence(Conclusion):
    schema_version: Literal[1] = 1
    digest: str
