"""What the harness reports, and the rule that makes a prediction resolved."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, get_args

# From the best to the worst.
Outcome = Literal[
    "passed", "xpassed", "xfailed", "skipped", "missing", "failed", "error", "timeout", "crashed"
]
FAILING = frozenset({"failed", "error", "timeout", "crashed"})
_REFUSED_WRITE = re.compile(r"(Read-only file system|Permission denied): '")


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return max(outcomes, key=get_args(Outcome).index)


def covers(prefix: str, test: str) -> bool:
    """Whether `test` is the id or path `prefix`, or lies under it."""
    return prefix in (test, ".") or test.startswith((f"{prefix}::", f"{prefix}/", f"{prefix}["))


class RefusedError(Exception):
    """The job can't go on, and the task or the patch is at fault."""

    def __init__(self, code: str, message: str, log: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.log = log


@dataclass
class Run:
    """One repeat of one phase."""

    tests: dict[str, Outcome] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)  # why a test or a file did not pass
    uncollected: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    not_failing_alone: list[str] = field(default_factory=list)
    passed_canaries: list[str] = field(default_factory=list)
    commands: int = 0
    script_failure: str = ""
    log: str = ""

    def record(self, test: str, outcome: Outcome, detail: str) -> None:
        """Keep the worst outcome of a test that runs more than once."""
        if outcome == worst([outcome, self.tests.get(test, "passed")]):
            self.tests[test] = outcome
            if detail:
                self.details[test] = detail

    def uncollected_above(self, test: str) -> str | None:
        return next((path for path in self.uncollected if covers(path, test)), None)

    def outcome(self, test: str) -> Outcome:
        absent: Outcome = "error" if self.uncollected_above(test) else "missing"
        return self.tests.get(test, absent)

    def detail(self, test: str) -> str:
        return self.details.get(test) or self.details.get(self.uncollected_above(test) or "", "")

    def misses(self, required: Iterable[str]) -> list[str]:
        return [test for test in required if self.tests.get(test) != "passed"]

    def resolves(self, required: list[str]) -> bool:
        return bool(required) and not self.misses(required) and not self.passed_canaries


@dataclass
class Report:
    """The answer to one job."""

    runs: list[Run] = field(default_factory=list)
    refusal: tuple[str, str] | None = None  # a reason's code and message
    dropped: list[str] = field(default_factory=list)  # changes that were left out
    not_built: list[str] = field(default_factory=list)  # changes that this build can't run
    unmerged: list[str] = field(default_factory=list)  # the snapshot's file ran on a nearby wheel
    grafted: dict[str, bool] = field(default_factory=dict)  # changed C++, and whether it ran
    build_log: str = ""
    build_seconds: float = 0.0
    test_seconds: float = 0.0

    @property
    def was_refused_a_write(self) -> bool:
        """Whether the job may need a private copy of site-packages."""
        details = (text for run in self.runs for text in run.details.values())
        return any(map(_REFUSED_WRITE.search, details))
