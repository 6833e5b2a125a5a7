"""Run tests again whose failure may be due to other tests, and not to the code."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from ..contract.limits import MAX_REPLAYS
from ..contract.report import FAILING, SESSION, Outcome
from ..portable.invocation import Invocation
from ..workspace.tree_sync import scan
from .call_process import CallProcess
from .record import Record
from .supervisor import Supervisor

_FATAL = ("crashed", "timeout")
_WENT_WRONG = FAILING | {"xfailed"}  # such a test may not have cleaned up after itself
# Addresses and temporary paths, which differ between any two runs.
_NOISE = re.compile(r"0x[0-9a-f]+|\$(TMPDIR|SANDBOX)\S*")


class SecondOpinion:
    """Looks again at the outcomes that the supervisor `first` has recorded.

    `run_tests` resets the workspace, and hands the job's calls to a supervisor.
    """

    def __init__(self, first: Supervisor, run_tests: Callable[[Supervisor], None]) -> None:
        self._first = first
        self._record = first.record
        self._result = first.record.result
        self._run_tests = run_tests

    def rerun_without_crashes(self) -> str:
        """Give the tests after a crash their outcomes in an unbroken run, and return its log.

        They have gone on in a new process, without what the earlier tests had left in the old one.
        """
        log = ""
        left_out: set[str] = set()
        while self._is_in_doubt() and self._fatal_tests() - left_out:
            left_out |= self._fatal_tests()
            again = self._run_again(left_out)
            log += f"=== without the tests that crashed\n{self._first.sandbox.output.take_log()}"
            for test in self._record.after_crash & again.result.tests.keys():
                self._result.tests[test] = again.result.tests[test]
                self._result.details[test] = again.result.details.get(test, "")
            self._result.timeouts += again.result.timeouts
            self._record.add_passed_canaries(again.result.passed_canaries)
        # Their class's teardown has not seen the test that crashed, and may miss it.
        self._record.failed_only_in_teardown -= self._record.after_crash
        return log

    def find_order_dependent(self) -> list[str]:
        """The tests that have failed after another did, but pass without those failures."""
        suspects = self._failures_after(FAILING)
        alone = _AloneCheck(self._first, suspects)
        while alone.start_pass():
            self._run_tests(alone)
        passing = [test for test in suspects if self._passes(alone.record, test)]

        # A test that needs an earlier one fails alone in any case, but then in another way.
        unclear = [
            test
            for test in suspects
            if test not in passing and _failure(alone.record, test) != _failure(self._record, test)
        ]
        # An xfail is there with the solution too. So what passes alone may yet show a real leak.
        unclear += [test for test in self._failures_after({"xfailed"}) if test not in suspects]
        passing += filter(self._passes_after_passing_tests, unclear[:MAX_REPLAYS])
        return passing

    def _fatal_tests(self) -> set[str]:
        return {test for test, outcome in self._result.tests.items() if outcome in _FATAL}

    def _is_in_doubt(self) -> bool:
        """Whether a crash may have changed another test's outcome."""
        doubtful = self._record.after_crash - self._fatal_tests()
        return any(self._result.tests[test] != "passed" for test in doubtful)

    def _failures_after(self, outcomes: Collection[str]) -> list[str]:
        suspects = []
        has_gone_wrong = False
        for test, outcome in self._result.tests.items():
            has_failed_itself = outcome in FAILING and not self._result.uncollected_above(test)
            if has_gone_wrong and has_failed_itself and not test.endswith(SESSION):
                suspects.append(test)
            has_gone_wrong = has_gone_wrong or outcome in outcomes
        return suspects

    def _passes_after_passing_tests(self, test: str) -> bool:
        """Whether `test` passes if only the failures before it are left out."""
        order = list(self._result.tests)
        earlier = order[: order.index(test)]
        kept = {other for other in earlier if self._result.tests[other] not in _WENT_WRONG}
        calls = range(max(self._record.calls_of[test]) + 1)
        return self._passes(self._run_again(set(order) - kept - {test}, calls), test)

    def _passes(self, record: Record, test: str) -> bool:
        if record.result.outcome(test) == "passed":
            return True
        # A class's teardown may fail only because the class's other tests have not run.
        has_new_teardown_failure = test not in self._record.failed_only_in_teardown
        return has_new_teardown_failure and test in record.failed_only_in_teardown

    def _run_again(self, left_out: set[str], calls: Collection[int] | None = None) -> Record:
        first = self._first
        again = Supervisor(
            first.sandbox,
            first.sources,
            first.preloading,
            left_out=left_out,
            calls=calls,
            first=first,
        )
        self._run_tests(again)
        return again.record


def _failure(record: Record, test: str) -> tuple[Outcome, str]:
    """How a test has failed, in a form that is equal for two runs that fail alike."""
    outcome = record.result.outcome(test)
    if outcome in _FATAL:
        return outcome, ""
    return outcome, _NOISE.sub("", record.result.detail(test))


class _AloneCheck(Supervisor):
    """Runs each of some tests in a fork of its own, right after collection.

    A pass ends when a test has written to the workspace, or could not have a fork. The next pass
    starts from a clean workspace, and takes the tests that are left.
    """

    def __init__(self, first: Supervisor, tests: list[str]) -> None:
        super().__init__(first.sandbox, first.sources, first.preloading, first=first)
        # By the call's number: a script may run a test several times, and it need fail only once.
        self._untried: dict[int, set[str]] = {}
        for test in tests:
            for call in first.record.calls_of[test]:
                self._untried.setdefault(call, set()).add(test)
        self._is_spoilt = True

    def start_pass(self) -> bool:
        """Get ready for the same calls again. Return False if no pass is needed."""
        left = sum(len(tests) for tests in self._untried.values())
        if not (left and self._is_spoilt):
            return False
        self.sandbox.store.progress(f"confirming failures alone: {left} left")
        self.record.result.calls = 0
        self._is_spoilt = False
        return True

    def run_invocation(self, invocation: Invocation) -> None:
        if self._untried.get(self.record.result.calls + 1) and not self._is_spoilt:
            super().run_invocation(invocation)
        else:
            self.record.result.calls += 1

    def before_run(
        self, process: CallProcess, tests: dict[int, str], *, is_forkable: bool
    ) -> dict[int, str]:
        untried = self._untried[self.record.result.calls]
        positions: dict[str, list[int]] = {}  # a plugin may give two tests one id
        for position, test in tests.items():
            if test in untried:
                positions.setdefault(test, []).append(position)
        root = str(self.sandbox.workspace.root)
        clean = scan(root) if positions else {}
        for test, places in positions.items():
            if self._is_spoilt:
                break
            untried.remove(test)
            if not is_forkable:
                self._is_spoilt = True
                return dict.fromkeys(places, test)
            for result in process.run_in_fork(places):
                self.record.add_test(test, result)
            self._is_spoilt = process.pid is None or scan(root) != clean
        return {}
