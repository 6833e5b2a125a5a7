"""What the harness reports, and the rule that makes a prediction resolved."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from ..portable.outcomes import FAILING as FAILING
from ..portable.outcomes import Outcome as Outcome
from ..portable.outcomes import worst as worst
from .backend import BackendAnswer

SESSION = "::__session__"  # ends the id of the pseudo-test that stands for a call's ending
# The operating system's words, as Python's `OSError` gives them.
_REFUSED_WRITE = re.compile(r"(Read-only file system|Permission denied): '")


def covers(prefix: str, test: str) -> bool:
    """Whether `test` is the id or path `prefix`, or lies under it."""
    return prefix in (test, ".") or test.startswith((f"{prefix}::", f"{prefix}/", f"{prefix}["))


# The last two arise only in an exported image, which explains them itself.
FailureCode = Literal[
    "bad-task", "build-failed", "machine-limit", "time-limit", "changed-image", "crashed"
]


class JobFailedError(Exception):
    """The job can't go on, for a fault of the task or the patch, or a limit that they have met."""

    def __init__(self, code: FailureCode, message: str, log: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.log = log


@dataclass
class RepeatResult:
    """One repeat of one phase."""

    tests: dict[str, Outcome] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)  # why a test or a file did not pass
    uncollected: list[str] = field(default_factory=list)  # paths that pytest could not collect
    files: list[str] = field(default_factory=list)  # those of the selected tests
    definitions: dict[str, str] = field(default_factory=dict)  # where each test's code stands
    clean_sessions: list[str] = field(default_factory=list)  # those that fail are under `tests`
    order_dependent: list[str] = field(default_factory=list)  # they fail only after other tests
    timeouts: list[str] = field(default_factory=list)  # the tests and paths that were stopped
    longest_test: float = 0.0  # in seconds, of the tests that have come to an end
    used_shared_network: bool = False
    passed_canaries: list[str] = field(default_factory=list)  # checks that have been disarmed
    calls: int = 0  # how often the script has handed over tests
    script_failure: str = ""  # what went wrong with tests/test.sh itself
    was_stopped: bool = False  # at its first hang or failure, so later tests have not run
    log: str = ""

    def record(self, test: str, outcome: Outcome, detail: str) -> None:
        """Keep the worst outcome of a test that runs more than once."""
        if outcome == worst([outcome, self.tests.get(test, "passed")]):
            self.tests[test] = outcome
            if detail:
                self.details[test] = detail

    def uncollected_above(self, test: str) -> str | None:
        """The uncollected path that `test` lies under, if any."""
        for path in self.uncollected:
            if covers(path, test):
                return path
        return None

    def outcome(self, test: str) -> Outcome:
        """The outcome of `test`, even if it has not run."""
        if test in self.tests:
            return self.tests[test]
        if test in self.clean_sessions:
            return "passed"
        return "error" if self.uncollected_above(test) else "missing"

    def detail(self, test: str) -> str:
        """Why `test` did not pass, or else why it could not be collected."""
        if self.details.get(test):
            return self.details[test]
        uncollected = self.uncollected_above(test)
        return self.details.get(uncollected, "") if uncollected else ""

    def misses(self, required: Iterable[str]) -> list[str]:
        """Those of `required` that have not passed, and whatever else has failed.

        Nothing fails with a valid task's solution, so any failure is the patch's.
        """
        failed = [test for test, outcome in self.tests.items() if outcome in FAILING]
        tests = dict.fromkeys([*required, *failed])
        named = {self.uncollected_above(test) for test in tests}
        tests.update({path: None for path in self.uncollected if path not in named})
        return [test for test in tests if self.outcome(test) != "passed"]

    def misses_worth_naming(self, required: Iterable[str]) -> list[str]:
        """`misses`, without the tests that a stopped run never got to."""
        misses = self.misses(required)
        if not self.was_stopped:
            return misses
        return [test for test in misses if self.outcome(test) != "missing"]

    def resolves(self, required: list[str]) -> bool:
        """Whether there are required tests, nothing is missed, and no check is disarmed."""
        if self.script_failure or self.was_stopped:
            return False
        return bool(required) and not self.misses(required) and not self.passed_canaries


@dataclass
class JobReport:
    """The answer to one job."""

    runs: list[RepeatResult] = field(default_factory=list)
    failure: tuple[FailureCode, str] | None = None  # a reason's code and message
    dropped: list[str] = field(default_factory=list)  # changes that were left out
    not_built: list[str] = field(default_factory=list)  # changes that this build can't run
    unmerged: list[str] = field(default_factory=list)  # the snapshot's file ran on a nearby wheel
    grafted: dict[str, bool] = field(default_factory=dict)  # changed C++, and whether it ran
    may_widen: bool = False  # the build grows if the tests enter code that it has left out
    entered: list[str] = field(default_factory=list)  # the entry points that it has grown for
    rewound_library: str = ""  # its name in the store, if the job was to pack one
    answer: BackendAnswer | None = None  # to the job's question
    ran_out_of_time: bool = False  # the job's `limits.seconds` are used up
    was_crowded: bool = False  # as it ended, the machine had far more work than cores
    build_log: str = ""
    build_seconds: float = 0.0
    test_seconds: float = 0.0

    @classmethod
    def from_json(cls, raw: dict[str, Any]) -> JobReport:
        """The report that `dataclasses.asdict` and JSON have turned into `raw`."""
        runs = [RepeatResult(**run) for run in raw["runs"]]
        failure = tuple(raw["failure"]) if raw["failure"] else None
        answer = BackendAnswer(**raw["answer"]) if raw["answer"] else None
        return cls(**{**raw, "runs": runs, "failure": failure, "answer": answer})

    @property
    def met_a_limit(self) -> bool:
        """Whether the job has ended for want of memory or disk."""
        return self.failure is not None and self.failure[0] == "machine-limit"

    @property
    def was_refused_a_write(self) -> bool:
        """Whether the job may need a private copy of site-packages."""
        details: list[str] = []
        for run in self.runs:
            details += run.details.values()
        return any(_REFUSED_WRITE.search(detail) for detail in details)
