"""Gather one repeat's outcomes, and what a second opinion needs to know of them."""

from __future__ import annotations

import os
import time
from collections import defaultdict

from ..contract.job import Job
from ..contract.limits import MAX_TESTS
from ..contract.paths import SCRIPT
from ..contract.report import FAILING, SESSION, JobFailedError, RepeatResult, covers
from ..policy.invocations import TEST_FILE
from ..portable.events import CollectedTest, Finished, Uncollected
from .sandbox_state import SandboxState

_PROGRESS_SECONDS = 0.5


class RunStoppedError(Exception):
    """The patch has missed, and its limits want no more of the run."""


class Record:
    """Fills `result`, and files the output under what has printed it."""

    def __init__(self, sandbox: SandboxState, job: Job) -> None:
        self.result = RepeatResult()
        self.skipped: dict[str, str] = {}  # what has skipped itself as it was collected, and why
        self.failed_only_in_teardown: set[str] = set()
        self.after_crash: set[str] = set()  # they ran without what earlier tests had left
        self.calls_of: defaultdict[str, set[int]] = defaultdict(set)  # the numbers, for each test
        self._sandbox = sandbox
        self._job = job
        self._has_failed = False
        self._has_hung = False
        self._next_progress = time.monotonic() + _PROGRESS_SECONDS

    def is_ignored(self, test: str) -> bool:
        """Whether the task leaves out a test, or a path that holds tests."""
        return any(covers(ignored, test) for ignored in self._job.ignore)

    def add_collected(self, tests: list[CollectedTest]) -> None:
        """Note the tests that are about to run. Raise if they are too many."""
        definitions = self.result.definitions
        files = dict.fromkeys(self.result.files)
        for test in tests:
            definitions[test.id] = test.definition
            file = test.id.partition("::")[0]
            files[file] = None
            if len(definitions) > MAX_TESTS:
                raise JobFailedError(
                    "bad-task",
                    f"{file} brings the task past the limit of {MAX_TESTS} tests. "
                    "Select fewer in tests/test.sh.",
                )
        self.result.files = list(files)
        self._sandbox.output.close_section()

    def add_uncollected(self, event: Uncollected) -> None:
        """Record a path that could not be collected."""
        path = event.path
        self._sandbox.limits.check(path, event.detail)
        self._sandbox.output.close_section(f"{path}: not collected", event.detail)
        if event.is_not_found and "::" in path and self._job.phase == "base":
            return  # an id that only the solution brings into being is merely missing on the base
        if self.is_ignored(path) or path in self.result.uncollected:
            return
        self.result.uncollected.append(path)
        self.result.details[path] = self._sandbox.workspace.shorten(event.detail)
        # A source file that pytest has only searched for tests is not a test file.
        if TEST_FILE.fullmatch(os.path.basename(path)) and path not in self.result.files:
            self.result.files.append(path)

    def add_test(self, test: str, event: Finished, pid: int | None = None) -> None:
        """Record a test's outcome. `pid` is its process, to see how much that has written."""
        if event.outcome in FAILING:
            self._sandbox.limits.check(test, event.detail, pid)
            self._has_failed = True
        self._sandbox.output.close_section(f"{test}: {event.outcome}", event.detail)
        self.result.record(test, event.outcome, self._sandbox.workspace.shorten(event.detail))
        self.calls_of[test].add(self.result.calls)
        if event.outcome == "timeout":
            self.result.timeouts.append(test)
            self._has_hung = True
        if event.failed_only_in_teardown:
            self.failed_only_in_teardown.add(test)
        if time.monotonic() > self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            self._sandbox.store.progress(f"testing: {len(self.result.tests)} done")

    def add_session(self, paths: list[str], failure: Finished | None) -> None:
        """Record the end of a session, under the first of its call's `paths` that counts."""
        path = next((path for path in paths if not self.is_ignored(path)), None)
        # `__main__` is the other name by which a task may leave out a script's ending.
        if path is None or self.is_ignored(path + SESSION) or self.is_ignored(f"{path}::__main__"):
            return
        if failure:
            self.add_test(path + SESSION, failure)
        else:
            self.result.clean_sessions.append(path + SESSION)

    def stop_if_decided(self) -> None:
        """Raise `RunStoppedError` if there has been what the job's limits stop at."""
        stop_at = self._job.limits.stop_at
        if stop_at != "never" and self._has_hung:
            raise RunStoppedError
        if stop_at == "failure" and (self._has_failed or self.result.uncollected):
            raise RunStoppedError

    def add_hung_collection(self, paths: list[str]) -> None:
        """Note the paths that were being collected when a process was stopped."""
        self.result.timeouts += paths
        if not set(paths).isdisjoint(self.result.uncollected):
            self._has_hung = True

    def add_passed_canaries(self, checks: list[str]) -> None:
        self.result.passed_canaries = sorted({*self.result.passed_canaries, *checks})

    def finalize(self) -> None:
        """Take the pass from each test that one call has run, but another never got to."""
        result = self.result
        for test in result.tests:
            if self._job.phase == "fixed":
                path = result.uncollected_above(test)
            else:
                # A call that fails for a whole folder may not have selected it. That makes no F2P.
                path = test.partition("::")[0]
            if path in result.uncollected:
                result.record(test, "error", result.details[path])
            for skipped, reason in self.skipped.items():
                if covers(skipped, test):
                    result.record(test, "skipped", reason)
            if result.calls < self._job.calls:
                made = f"{SCRIPT} made only {result.calls} of its {self._job.calls} calls of tests."
                result.record(test, "missing", made)
