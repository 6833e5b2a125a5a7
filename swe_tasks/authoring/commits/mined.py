"""What became of each commit, and the yield, as `mine --json` prints them."""

from collections import Counter
from typing import Literal, Self

from pydantic import BaseModel

from swe_tasks.task.notes import Note

from .plan import TaskPlan

Status = Literal["kept", "dropped", "error", "candidate"]  # the last only in a dry run


class Mined(BaseModel):
    """What became of one commit."""

    commit: str
    title: str
    status: Status
    id: str | None = None  # for a candidate: a commit that changes both code and tests
    reasons: list[Note] = []
    cause: str | None = None  # the one code under which the summary counts it
    seconds: float = 0.0
    resumed: bool = False  # an earlier run has settled it

    @classmethod
    def of(cls, plan: TaskPlan, reasons: list[Note], *, resumed: bool = False) -> Self:
        """A candidate's result. Without reasons, it is kept."""
        return cls(
            commit=plan.change.head,
            title=plan.change.title,
            status=_status(reasons),
            id=plan.id,
            reasons=reasons,
            cause=reasons[0].code if reasons else None,
            resumed=resumed,
        )


class Yield(BaseModel):
    """The totals of a run."""

    commits: int
    candidates: int
    kept: int
    causes: dict[str, int]  # of the candidates that were not kept
    other_commits: dict[str, int]  # why they are no candidates


def summarise(results: list[Mined]) -> Yield:
    """Count the results."""
    candidates = [mined for mined in results if mined.id]
    others = [mined for mined in results if not mined.id]
    return Yield(
        commits=len(results),
        candidates=len(candidates),
        kept=sum(mined.status == "kept" for mined in results),
        causes=_count_causes(candidates),
        other_commits=_count_causes(others),
    )


def _count_causes(results: list[Mined]) -> dict[str, int]:
    return dict(Counter(mined.cause for mined in results if mined.cause).most_common())


def _status(reasons: list[Note]) -> Status:
    if any(reason.code == "error" for reason in reasons):
        return "error"
    if reasons:
        return "dropped"
    return "kept"
