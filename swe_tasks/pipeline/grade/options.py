"""How a patch is graded, and the limits that follow from that."""

import math
from dataclasses import dataclass

from swe_tasks.errors import UsageError
from swe_tasks.harness.contract.builds import BUILDS
from swe_tasks.harness.contract.job import PatchLimits, StopAt
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.manifest import MAX_TIMEOUT

_MARGIN = 10  # times the solution's time
_MINUTE = 60


@dataclass(frozen=True)
class GradeOptions:
    """The options of `grade`. They reach a grade's key in the cache through `limits`."""

    use_cache: bool = True
    timeout: float | None = None  # for a patch's build and tests together
    fail_fast: bool = False

    def __post_init__(self) -> None:
        if self.timeout is not None and not 0 < self.timeout <= MAX_TIMEOUT:
            raise UsageError(
                f"timeout must be above 0 and up to {MAX_TIMEOUT}, not {self.timeout}."
            )

    def limits(self, summary: VerdictSummary, solution_seconds: float = 0) -> PatchLimits:
        """The limits for a patch. `solution_seconds` is the solution's time here, if known."""
        stop_at: StopAt = "failure" if self.fail_fast else "hang"
        if self.timeout is not None:
            return PatchLimits(self.timeout, counts_build=True, stop_at=stop_at)
        recorded_seconds = summary.seconds / 2  # those are for both phases
        minutes = math.ceil(_MARGIN * max(recorded_seconds, solution_seconds) / _MINUTE)
        # The solution's build may come from the cache, and then says nothing of a patch's.
        counts_build = not BUILDS[summary.build].prebuilds
        return PatchLimits(_MINUTE * max(minutes, 1), counts_build=counts_build, stop_at=stop_at)


DEFAULT_OPTIONS = GradeOptions()
