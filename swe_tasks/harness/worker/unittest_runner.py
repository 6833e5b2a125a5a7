"""Run one suite of unittest as it stands, and report how each test ends."""

import functools
import sys
import traceback
import unittest
from collections import defaultdict, deque
from typing import Any, Callable, DefaultDict, Deque, Dict, Iterator, List, Optional

from ..portable.events import Collected, Done, StartCall, Started
from ..portable.outcomes import FAILING, Outcome
from . import canaries, compat
from .fork_server import ForkServer, can_fork
from .outcomes import Tally, shortened
from .unittest_loader import WatchedLoading, flatten

# What unittest tells a result, as far as it bears on an outcome.
_CALLS = (
    *("startTest", "addSuccess", "addFailure", "addError", "addSubTest", "addSkip"),
    *("addExpectedFailure", "addUnexpectedSuccess"),
)
_OBSERVER = "swe_tasks_observer"  # the attribute of a result that we watch


def run_suite(
    server: ForkServer,
    request: StartCall,
    suite: Any,
    loading: WatchedLoading,
    result: unittest.TestResult,
) -> None:
    """Run those tests of `suite` that the supervisor chooses, and then the canaries.

    They report to the runner's own `result`, whose class may do a project's work for each test.
    """
    _watch_suites()
    failure = ""

    def run(positions: List[int]) -> None:
        nonlocal failure
        test_ids = [id(test) for test in flatten(suite)]
        tests = {position: test_ids[position] for position in positions}
        observer = _ReportingResult(server, tests, result)
        _observe(result, observer)
        if _prune(suite, (position in tests for position in range(len(test_ids)))):
            suite(result)
        observer.end_test()
        if result.unexpectedSuccesses and not observer.has_failures:
            failure = "unittest fails the run for an unexpected success."
        _release(result)

    # The profile vouches for the native threads of the package that it preloads.
    is_forkable = can_fork(trust_native_threads=request.preload in sys.modules)
    server.offer(Collected(loading.describe(list(flatten(suite))), is_forkable), run)
    server.emit(Done(canaries.disarmed_in_unittest(_passes), failure))


@functools.lru_cache(maxsize=None)
def _watch_suites() -> None:
    def announce(test: unittest.TestCase, result: unittest.TestResult) -> None:
        observer = getattr(result, _OBSERVER, None)
        if isinstance(observer, _ReportingResult):
            observer.begin_test(test)

    compat.announce_tests(announce)


def _observe(result: unittest.TestResult, observer: "_ReportingResult") -> None:
    """Have `observer` hear all that `result` is told, and let no failure stop the run."""

    def both(first: Callable[..., None], second: Callable[..., None]) -> Callable[..., None]:
        def call(*arguments: object) -> None:
            first(*arguments)
            second(*arguments)

        return call

    for name in _CALLS:
        setattr(result, name, both(getattr(observer, name), getattr(result, name)))
    setattr(result, _OBSERVER, observer)
    result.failfast = False


def _release(result: unittest.TestResult) -> None:
    """Stop observing `result`, and make it that of a successful run."""
    for name in (*_CALLS, _OBSERVER):
        delattr(result, name)
    result.failures.clear()
    result.errors.clear()
    result.unexpectedSuccesses.clear()
    result.testsRun = max(result.testsRun, 1)  # unittest fails a run without tests


def _prune(suite: Any, is_chosen: Iterator[bool]) -> bool:
    """Take the tests that aren't chosen out of `suite`, and return whether any is left.

    The suites stay as they are, since one may have a `run` of its own.
    """
    if not isinstance(suite, unittest.BaseTestSuite):
        return suite is not None and next(is_chosen)
    members = [member for member in suite if _prune(member, is_chosen)]
    compat.set_members(suite, members)
    return bool(members)


def _passes(canary: unittest.TestCase) -> bool:
    result = _TallyingResult()
    unittest.TestSuite([canary]).run(result)
    return result.tally.outcome == "passed"


class _TallyingResult(unittest.TestResult):
    """Counts all that unittest reports towards one test."""

    def __init__(self) -> None:
        super().__init__()
        self.tally = Tally()
        # A class's or a module's failed set-up, which also holds for the tests that it stops.
        self.failed_setup: Optional[Tally] = None

    def addSuccess(self, test: unittest.TestCase) -> None:  # noqa: N802
        self._add(test, "passed")

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:  # noqa: N802
        self._add(test, "failed", _text_of(err))

    def addError(self, test: unittest.TestCase, err: Any) -> None:  # noqa: N802
        self._add(test, "error" if compat.fixture_of(test) else "failed", _text_of(err))

    def addSubTest(self, test: unittest.TestCase, subtest: Any, err: Any) -> None:  # noqa: N802
        if err is not None:
            self._add(test, "failed", _text_of(err))

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:  # noqa: N802
        self._add(test, "skipped", shortened(str(reason)))

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:  # noqa: N802
        self._add(test, "xfailed", _text_of(err))

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:  # noqa: N802
        self._add(test, "xpassed", "Unexpected success")

    def _add(self, test: object, outcome: Outcome, text: str = "") -> None:
        fixture = compat.fixture_of(test)
        if fixture.startswith("setUp"):
            self.failed_setup = Tally()
            self.failed_setup.add("setup", outcome, text)
            self.tally.add("setup", outcome, text)
        elif fixture:
            self.tally.add("teardown", outcome, text)
        else:
            self.tally.add("call", outcome, text)


class _ReportingResult(_TallyingResult):
    """Sends each test's events. As in pytest, a shared teardown counts for its last test."""

    def __init__(
        self, server: ForkServer, tests: Dict[int, int], observed: unittest.TestResult
    ) -> None:
        """`tests` has the `id` of the test at each position. unittest frees a test that has run."""
        super().__init__()
        self._server = server
        self._observed = observed
        self._faults_seen = len(observed.failures) + len(observed.errors)
        self._positions: DefaultDict[int, Deque[int]] = defaultdict(deque)
        for position, test_id in tests.items():
            self._positions[test_id].append(position)
        self.has_failures = False
        self._is_open = False
        self._awaited: Optional[int] = (
            None  # the `id` of a test that has begun, but not yet started
        )

    def begin_test(self, test: unittest.TestCase) -> None:
        """End the last test, as all that follows is for `test`."""
        if self._positions[id(test)]:
            self.end_test()
            self._server.emit(Started(self._positions[id(test)].popleft()))
            self._is_open = True
            self._awaited = id(test)

    def startTest(self, test: unittest.TestCase) -> None:  # noqa: N802
        if self._awaited != id(test):
            self.begin_test(test)  # no suite has announced it
        self._awaited = None
        self.failed_setup = None

    def end_test(self) -> None:
        """Report the test that has begun last."""
        if not self._is_open:
            return
        if self._awaited and self.failed_setup:
            setup = self.failed_setup.as_event()
            if self.tally.outcome != setup.outcome:
                self.tally.add("setup", setup.outcome, setup.detail)
        faults = len(self._observed.failures) + len(self._observed.errors)
        if faults > self._faults_seen and self.tally.outcome not in FAILING:
            self.tally.add("call", "failed", "The runner's own result class has failed it.")
        self._faults_seen = faults
        self.has_failures = self.has_failures or self.tally.outcome in FAILING
        self._server.emit(self.tally.as_event())
        self._server.wait()
        self._is_open = False
        self.tally = Tally()


def _text_of(error: Any) -> str:
    return shortened("".join(traceback.format_exception(*error)))
