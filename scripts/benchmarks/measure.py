"""Time commands, and turn the runs of a row into its medians and its spread."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import Any

TOOL = [sys.executable, "-I", "-m", "swe_tasks"]


@dataclass(frozen=True)
class Measurement:
    """Both sides of a row, in one run."""

    work: str
    ours: float
    against: str
    theirs: float
    at_most: float  # times the other side; below 1, a speed-up


class Row:
    """The runs of one piece of work. Its result is the ratio of the two sides' medians."""

    def __init__(self, runs: list[Measurement]) -> None:
        self._first = runs[0]
        self._ours = [run.ours for run in runs]
        self._theirs = [run.theirs for run in runs]
        self._ratio = statistics.median(self._ours) / statistics.median(self._theirs)
        self.is_met = self._ratio <= self._first.at_most

    def cells(self) -> list[str]:
        first = self._first
        if first.at_most < 1:
            result, target = f"{1 / self._ratio:.1f}x faster", f"{1 / first.at_most:g}x faster"
        else:
            result, target = f"{self._ratio:.2f}x", f"within {first.at_most:g}x"
        sides = [first.work, _spread(self._ours), first.against, _spread(self._theirs)]
        return [*sides, result, target, "met" if self.is_met else "MISSED"]


def _spread(values: list[float]) -> str:
    median = f"{statistics.median(values):.2f}"
    if len(values) == 1:
        return median
    return f"{median} ({min(values):.2f} to {max(values):.2f})"


def timed(*command: object, statuses: tuple[int, ...] | None = (0,), **options: Any) -> float:
    """The seconds that a command takes. The benchmark ends unless it has one of `statuses`."""
    started = time.monotonic()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if statuses and done.returncode not in statuses:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.monotonic() - started


def median(times: int, *command: object) -> float:
    """The median of a short command's seconds."""
    return statistics.median(timed(*command) for _ in range(times))
