"""What became of each row, and the totals, as `import --json` prints them."""

from collections import Counter
from typing import Literal, Self

from pydantic import BaseModel

from swe_tasks.task.evidence import Verdict
from swe_tasks.task.notes import Note

from .compare import ListComparison

Status = Verdict | Literal["skipped", "refused"]


class RowResult(BaseModel):
    """What became of one row."""

    id: str
    status: Status
    reasons: list[Note] = []
    cause: str | None = None  # the one code under which the summary counts it
    seconds: float = 0.0
    resumed: bool = False  # an earlier run has settled it
    # None if the row has no such list, or if no test has run.
    fail_to_pass: ListComparison | None = None
    pass_to_pass: ListComparison | None = None

    @classmethod
    def without_run(cls, id: str, status: Status, reason: Note, seconds: float = 0.0) -> Self:
        """The result for a row whose tests were never judged."""
        return cls(id=id, status=status, reasons=[reason], cause=reason.code, seconds=seconds)


class Summary(BaseModel):
    """The totals of an import."""

    rows: int  # without those of other repositories
    other_repositories: int
    statuses: dict[Status, int]
    causes: dict[str, int]  # of the rows that are not valid
    # Valid rows in which…
    with_published_fail_to_pass: int  # every published F2P test is F2P here
    same_fail_to_pass: int  # and no other test is
    same_pass_to_pass: int


def summarise(results: list[RowResult], other_repositories: int) -> Summary:
    """Count the results."""
    valid = [result for result in results if result.status == "valid"]
    fail_to_pass = [result.fail_to_pass for result in valid if result.fail_to_pass]
    pass_to_pass = [result.pass_to_pass for result in valid if result.pass_to_pass]
    causes = Counter(result.cause for result in results if result.cause)
    return Summary(
        rows=len(results),
        other_repositories=other_repositories,
        statuses=dict(Counter(result.status for result in results).most_common()),
        causes=dict(causes.most_common()),
        with_published_fail_to_pass=sum(not tests.missing for tests in fail_to_pass),
        same_fail_to_pass=sum(tests.is_same for tests in fail_to_pass),
        same_pass_to_pass=sum(tests.is_same for tests in pass_to_pass),
    )
