"""See one call of a test runner through: in one process, and after a crash in the next."""

from __future__ import annotations

import time
from typing import Protocol

from ..contract.report import FAILING
from ..portable.events import (
    Collected,
    CollectedTest,
    Collecting,
    Done,
    Event,
    Exited,
    Finished,
    Skipped,
    TimedOut,
    Uncollected,
)
from ..portable.invocation import Invocation
from ..workspace.kept_files import KeptFiles
from ..workspace.sources import Sources
from .blame import blame_crash_or_hang
from .call_process import CallProcess
from .record import Record
from .sandbox_state import SandboxState
from .schedule import Schedule

_VANISHED = "It was gone when its file was collected again."


class Caller(Protocol):
    """What a call needs of its `Supervisor`."""

    record: Record
    sandbox: SandboxState
    sources: Sources

    def is_selected(self, test: str) -> bool: ...

    def start_process(self, invocation: Invocation) -> CallProcess: ...

    def before_run(
        self, process: CallProcess, tests: dict[int, str], *, is_forkable: bool
    ) -> dict[int, str]: ...


class Call:
    """One invocation, from its first process to its last."""

    def __init__(self, supervisor: Caller, invocation: Invocation) -> None:
        job = supervisor.sources.job
        tree = supervisor.sandbox.workspace.tree
        self._supervisor = supervisor
        self._record = supervisor.record
        self._invocation = invocation
        self._named = invocation.named_in(tree)
        self._schedule = Schedule(job.isolation, supervisor.is_selected)
        # Code under test must not rewrite the test files that follow.
        self._test_files = KeptFiles(tree, [path for path in job.protected if path.endswith(".py")])
        # A session that has seen only part of a file says nothing.
        self._judges_sessions = job.isolation != "class"
        self._why_lost = _VANISHED

    def run(self) -> None:
        has_more = True
        while has_more:
            self._schedule.start_process()
            process = self._supervisor.start_process(self._invocation)
            try:
                must_resume = self._follow(process)
            finally:
                process.close()
                if process.used_network:
                    self._record.result.used_shared_network = True
            self._test_files.restore()
            has_more = must_resume or self._schedule.move_on()

    def _follow(self, process: CallProcess) -> bool:
        """Handle a process's events up to its end. Return whether another must go on."""
        self._supervisor.sandbox.limits.mark(process.pid)
        event = process.next_event()
        while not isinstance(event, (Exited, TimedOut)):
            self._handle(process, event)
            self._record.stop_if_decided()
            event = process.next_event()
        must_resume = self._record_ending(process, event)
        self._record.stop_if_decided()
        return must_resume

    def _handle(self, process: CallProcess, event: Event) -> None:
        if isinstance(event, Collecting):
            self._test_files.restore()
            process.proceed(is_wanted=self._wants(event))
        elif isinstance(event, Skipped):
            self._record.skipped[event.path] = event.detail
        elif isinstance(event, Uncollected):
            self._record_uncollected(event)
        elif isinstance(event, Collected):
            self._test_files.restore()
            self._start_tests(process, event)
        elif isinstance(event, Finished):
            if process.last_started is not None and process.last_started in process.unfinished:
                result = self._record.result
                result.longest_test = max(
                    result.longest_test, time.monotonic() - process.started_at
                )
                self._record_test(process, process.last_started, event)
            process.resume()
        elif isinstance(event, Done):
            for position in list(process.unfinished):
                self._record_test(process, position, Finished("missing", "The runner left it out."))
            self._record.add_passed_canaries(event.passed_canaries)
            if event.failure:
                output = self._supervisor.sandbox.output.close_section()
                self._record_session(Finished("failed", f"{output}\n{event.failure}".strip()))

    def _wants(self, event: Collecting) -> bool:
        if self._record.is_ignored(event.path):
            return False
        return self._schedule.wants(event.path, is_file=event.is_file)

    def _start_tests(self, process: CallProcess, event: Collected) -> None:
        collected = [self._with_stable_id(test) for test in event.tests]
        due, lost = self._schedule.choose(collected)
        self._record.add_collected([collected[at]._replace(id=test) for at, test in due.items()])
        self._record_lost(lost)
        tests = self._supervisor.before_run(process, due, is_forkable=event.is_forkable)
        for position in due.keys() - tests.keys():
            self._schedule.finish(position)
        process.run(tests)

    def _with_stable_id(self, test: CollectedTest) -> CollectedTest:
        """`test`, with an id that is the same in every sandbox."""
        file, separator, name = test.id.partition("::")
        return test._replace(id=file + separator + self._supervisor.sandbox.workspace.shorten(name))

    def _record_ending(self, process: CallProcess, ending: Exited | TimedOut) -> bool:
        """Blame a process's end on whatever was going on. Return whether another must go on."""
        if process.unfinished:
            culprit = blame_crash_or_hang(list(process.unfinished), process.last_started)
            self._record_test(process, culprit, process.result_of(ending))
            self._schedule.has_crashed = True
            return self._schedule.has_tests_left or self._invocation.script is not None
        if process.collecting:
            self._record_failed_collection([process.collecting], process.result_of(ending))
            self._schedule.close_path(process.collecting)
            return True
        if process.awaits_tests:
            self._record_failed_collection(process.named, process.result_of(ending))
            self._record_lost(self._schedule.abandon())
        else:
            self._record_end_of_program(process, ending)
        return False

    def _record_failed_collection(self, paths: list[str], result: Finished) -> None:
        for path in paths:
            self._record_uncollected(Uncollected(path, result.detail, is_not_found=False))
        if result.outcome == "timeout":
            self._record.add_hung_collection(paths)

    def _record_end_of_program(self, process: CallProcess, ending: Exited | TimedOut) -> None:
        """Record how a process has ended after its last test."""
        result = process.result_of(ending)
        if isinstance(ending, TimedOut):
            # A failed test may have left a thread or a child that it would otherwise have ended.
            if not process.has_failures:
                self._record_session(result)
        elif ending.code == 0:
            self._record_session(None)
        elif ending.code < 0:
            self._record_session(result)
        elif not process.has_failures:  # or else a script may have counted those in its own way
            self._record_session(Finished("failed", result.detail))

    def _record_uncollected(self, event: Uncollected) -> None:
        if self._schedule.has_tests_under(event.path):
            self._why_lost = event.detail  # the tests that have run keep their outcomes
        else:
            self._record.add_uncollected(event)

    def _record_lost(self, tests: list[str]) -> None:
        for test in tests:
            self._record.add_test(test, Finished("error", self._why_lost))
            if self._schedule.has_crashed:
                self._record.after_crash.add(test)

    def _record_test(self, process: CallProcess, position: int, event: Finished) -> None:
        test = self._schedule.finish(position)
        process.unfinished.pop(position, None)
        process.has_failures = process.has_failures or event.outcome in FAILING
        # What it has printed, or written while it hung, is no measure of the disk that it needs.
        has_only_written_files = not process.has_flooded and event.outcome != "timeout"
        self._record.add_test(test, event, process.pid if has_only_written_files else None)
        self._supervisor.sandbox.limits.mark(process.pid)
        if self._schedule.has_crashed:
            self._record.after_crash.add(test)
        following = next(iter(process.unfinished.values()), "")
        if following.partition("::")[0] != test.partition("::")[0]:
            self._test_files.restore()

    def _record_session(self, failure: Finished | None) -> None:
        if self._judges_sessions and not self._schedule.has_crashed:
            file = self._schedule.file
            self._record.add_session([file] if file else self._named, failure)
