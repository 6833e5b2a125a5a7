"""Count down the seconds that a job's patch may take."""

from __future__ import annotations

import math
import time

from ..contract.job import PatchLimits
from ..contract.limits import MAX_STRETCH


class PatchClock:
    """Whatever waits for a patch's code asks this how long it may wait."""

    def __init__(self) -> None:
        self.start_job(PatchLimits())

    def start_job(self, limits: PatchLimits) -> None:
        self._limits = limits
        self._started: float | None = None
        self._waited = 0.0
        if limits.counts_build:
            self._started = time.monotonic()

    def start_tests(self) -> None:
        if not self._limits.counts_build:
            self._started = time.monotonic()
            self._waited = 0.0

    def start_build(self) -> None:
        if not self._limits.counts_build:
            self._started = None

    def give_back(self, seconds: float) -> None:
        """Leave out time that the tests have spent waiting for a core."""
        self._waited += seconds

    def left(self, at_most: float = math.inf) -> float:
        """The seconds that are left, but no more than `at_most`."""
        limit = self._limits.seconds
        if limit is None or self._started is None:
            return at_most
        allowed = min(limit + self._waited, MAX_STRETCH * limit)
        return max(min(self._started + allowed - time.monotonic(), at_most), 0)

    @property
    def has_run_out(self) -> bool:
        return self.left() == 0

    def describe(self) -> str:
        """A sentence for what is stopped as the time runs out."""
        return f"Stopped, as the patch has used up its {self._limits.seconds:g} s."
