"""The supervisor's handle on one test file: have it collected, and have its tests run."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace

from ..contract.events import (
    Collect,
    Collected,
    Done,
    Event,
    Exited,
    Finish,
    Finished,
    MoreRunners,
    PytestMainCalled,
    Run,
    Selected,
    Skipped,
    Started,
    TimedOut,
    Uncollected,
)
from ..contract.invocation import Invocation
from ..system.output_log import OutputLog
from .blame import blame_crash_or_hang, describe_ending
from .fork_client import ForkClient

_CLEAN_UP_SECONDS = 10
_VANISHED = "It was gone when its file was collected again. Give it an id that does not change."


class FileProcess:
    """A worker that collects one file, and runs its tests on request.

    `collect` and `run` yield what happens as it happens, so that the caller can file the output so
    far under it. Both must be read to their end.
    """

    def __init__(
        self, interpreter: ForkClient, request: Collect, output: OutputLog, timeout: float
    ) -> None:
        self.invocation = request.invocation
        self.file = request.file
        self.selection = request.selection
        # What `collect` finds:
        self.files: dict[str, list[str]] | None = None  # all that the invocation selects
        self.groups: list[list[str]] = []
        self.failure = ""  # how the process ended, if it did before the file was collected
        self.handed_over: Invocation | None = None  # by a call of pytest.main() in the file
        self._is_forkable = False

        self._request = request
        self._output = output
        self._timeout = timeout
        self.use_interpreter(interpreter)

    def use_interpreter(self, interpreter: ForkClient) -> None:
        """Set the process that the next `collect` forks from."""
        self._interpreter = interpreter
        self._parent_depth = interpreter.depth

    @property
    def is_running(self) -> bool:
        """Whether there is a process that holds the collected file."""
        return self._interpreter.depth > self._parent_depth

    def collect(self) -> Iterator[Uncollected | Skipped | MoreRunners]:
        """Start a process that collects the file. If that fails, `is_running` is False."""
        # What fails after a `__main__` block's first tests is no fault of theirs.
        is_later_runner = self.invocation.handovers > 0 and not self.invocation.from_main
        suffix = "::__main__" if is_later_runner else ""

        self._interpreter.fork(replace(self._request, selection=self.selection))
        event = self._next_event()
        while not isinstance(event, (Collected, Exited, TimedOut)):
            if isinstance(event, Uncollected):
                yield replace(event, path=event.path + suffix)
            elif isinstance(event, (Skipped, MoreRunners)):
                yield event
            elif isinstance(event, PytestMainCalled):
                self.handed_over = replace(
                    self.invocation, args=event.args, cwd=event.cwd, env=event.env, from_main=True
                )
            elif isinstance(event, Selected):
                self.files = event.files
                self.selection = None
                if self.file and event.is_collecting:
                    self.selection = event.files[self.file]
            event = self._next_event()

        if isinstance(event, Collected):
            self.groups = event.groups
            self._is_forkable = event.is_forkable
            return
        self.close()
        self.failure = describe_ending(event, self._output.close_section(), self._timeout)
        block_has_ended = is_later_runner and isinstance(event, Exited) and event.code == 0
        if self.file and self.selection and not block_has_ended:
            yield Uncollected(self.file + suffix, self.failure, is_not_found=False)

    def run(self, tests: list[str], *, canaries: bool) -> Iterator[Finished | Done]:
        """Run `tests` in one process. If it dies, the tests that it didn't reach get no result."""
        if self._is_forkable:
            depth_afterwards = self._interpreter.depth
            self._interpreter.fork(Run(tests, canaries))
        else:
            depth_afterwards = self._parent_depth
            self._interpreter.send(Run(tests, canaries))

        started: list[str] = []
        finished: set[str] = set()
        running = None
        event = self._next_event()
        while not isinstance(event, (Done, Exited, TimedOut)):
            if isinstance(event, Started):
                running = event.test
                started.append(event.test)
            elif isinstance(event, Finished) and event.test == running:
                running = None
                finished.add(event.test)
                yield event
                self._interpreter.resume()
            event = self._next_event()

        if isinstance(event, Done) and not self._is_forkable:
            self.finish()
        self._interpreter.unwind(depth_afterwards)
        if isinstance(event, Done):
            for test in tests:
                if test not in finished:
                    yield Finished(test, "error", _VANISHED)
            yield event
        else:
            output = self._output.close_section()
            yield blame_crash_or_hang(event, tests, started, output, self._timeout)

    def finish(self) -> None:
        """Give pytest's session a moment to end in its own way, and then close."""
        if not self.is_running:
            return
        self._interpreter.send(Finish())
        deadline = time.monotonic() + _CLEAN_UP_SECONDS
        while not isinstance(self._interpreter.next_event(deadline), (Exited, TimedOut)):
            pass
        self.close()
        self._output.close_section()

    def close(self) -> None:
        """Kill the process, with all that it has started."""
        self._interpreter.unwind(self._parent_depth)

    def _next_event(self) -> Event:
        return self._interpreter.next_event(time.monotonic() + self._timeout)
