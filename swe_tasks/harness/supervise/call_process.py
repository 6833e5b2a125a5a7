"""The supervisor's handle on one process of a call, which knows how far that has got."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from pathlib import Path

from ..contract.limits import CAPTURE_BYTES, DETAIL_CHARACTERS, MAX_STRETCH, SECTION_BYTES
from ..portable.events import (
    Capturing,
    Collected,
    Collecting,
    Ending,
    Event,
    Exited,
    Finished,
    Proceed,
    PytestStarted,
    Run,
    StartCall,
    Started,
    TimedOut,
    UsedNetwork,
)
from ..system.clock import PatchClock
from ..system.output_log import OutputLog, readable_end
from ..system.processes import seconds_waiting_for_a_core
from .blame import result_of_ending
from .fork_client import ForkClient

_TICK_SECONDS = 0.05
_CLEAN_UP_SECONDS = 10  # for the end of a process whose tests have failed already


class CallProcess:
    """A worker that runs a call's program. Close it to end all that it has started."""

    def __init__(
        self,
        interpreter: ForkClient,
        request: StartCall,
        output: OutputLog,
        clock: PatchClock,
        timeout: float,
        short_timeout: float | None = None,
    ) -> None:
        """A `short_timeout` is for the tests alone, and not for collecting them or for the end."""
        self.named = request.invocation.named_in(Path(request.tree))  # by its latest runner
        self.collecting = ""  # the path that it is collecting
        self.awaits_tests = True  # its program or its latest pytest has yet to collect
        self.unfinished: dict[int, str] = {}  # the ids of the tests that it owes, by position
        self.last_started: int | None = None
        self.started_at = time.monotonic()  # when that test started
        self.has_failures = False  # the supervisor sets this
        self.has_flooded = False  # the running test has printed more than is kept
        self.is_ending = False
        self.used_network = False

        self._interpreter = interpreter
        self._output = output
        self._clock = clock
        self._timeout = timeout
        self._short_timeout = short_timeout
        self._is_in_fork = False
        self._capture_files: list[int] = []
        self._ending: Exited | None = None  # its own, if that came while a fork of it ran
        self._parent_depth = interpreter.depth
        interpreter.fork(request)

    @property
    def pid(self) -> int | None:
        """The id of the process that runs tests, unless it has ended."""
        if self._interpreter.depth > self._parent_depth:
            return self._interpreter.pids[-1]
        return None

    def next_event(self) -> Event:
        """The next event. `Collecting`, `Collected` and `Finished` wait for an answer."""
        event = self._ending or self._wait_for_event()
        if isinstance(event, PytestStarted):
            self.named = event.paths
            self.awaits_tests = True
        elif isinstance(event, Capturing):
            self._open_capture_files()
            self.resume()
        elif isinstance(event, Collecting):
            self.collecting = event.path
        elif isinstance(event, Collected):
            self.collecting = ""
            self.awaits_tests = False
            self.last_started = None
        elif isinstance(event, Started):
            self.last_started = event.position
            self.started_at = time.monotonic()
            self.has_flooded = False
        elif isinstance(event, Ending):
            self.is_ending = True
        elif isinstance(event, UsedNetwork):
            self.used_network = True
        return event

    def proceed(self, *, is_wanted: bool) -> None:
        """Answer `Collecting`."""
        if not is_wanted:
            self.collecting = ""
        self._interpreter.send(Proceed(is_wanted))

    def run(self, tests: dict[int, str]) -> None:
        """Answer `Collected`."""
        self.unfinished = dict(tests)
        if not self._ending:
            self._interpreter.send(Run(list(tests)))

    def resume(self) -> None:
        """Answer `Finished`."""
        self._interpreter.resume()

    def run_in_fork(self, positions: list[int]) -> list[Finished]:
        """Run some tests in a fork, ahead of the answer to `Collected`."""
        depth = self._interpreter.depth
        self._interpreter.fork(Run(positions))
        self._is_in_fork = True
        results: list[Finished] = []
        while len(results) < len(positions):
            event = self.next_event()
            if isinstance(event, Exited) and event.depth < depth:
                self._ending = event
            if isinstance(event, (Exited, TimedOut)):
                results.append(self.result_of(event))
                break
            if isinstance(event, Finished):
                results.append(event)
                self.resume()
        self._is_in_fork = False
        self._interpreter.unwind(depth)
        return results

    def result_of(self, ending: Exited | TimedOut) -> Finished:
        """The outcome of whatever is blamed for the process's end."""
        # What pytest has captured dies with the process, and often says why.
        texts = [_read_end(file) for file in self._capture_files]
        texts.append(self._output.close_section())
        output = "\n".join(filter(None, texts))[-DETAIL_CHARACTERS:]
        return result_of_ending(ending, output, self._why_stopped())

    def close(self) -> None:
        """Kill the process, with all that it has started."""
        self._close_capture_files()
        self._interpreter.unwind(self._parent_depth)

    def _time_limit(self) -> float:
        if self._short_timeout and (self.unfinished or self._is_in_fork):
            return min(self._short_timeout, self._timeout)
        return self._timeout

    def _why_stopped(self) -> str:
        if self._clock.has_run_out:
            return self._clock.describe()
        seconds = self._time_limit()
        if seconds < self._timeout:
            return f"Stopped after {seconds:g} s, the limit once a test has hung."
        return f"Stopped after {seconds:g} s, the task's timeout."

    def _wait_for_event(self) -> Event:
        """Wait for an event. Time that the process spends waiting for a core doesn't count."""
        seconds = self._time_limit()
        if self.is_ending and self.has_failures:
            seconds = min(seconds, _CLEAN_UP_SECONDS)
        pid = self.pid or 0
        started = time.monotonic()
        waited_before = seconds_waiting_for_a_core(pid)
        waited = 0.0
        allowed = seconds
        while time.monotonic() < started + allowed and not self._clock.has_run_out:
            event = self._interpreter.next_event(time.monotonic() + _TICK_SECONDS)
            newly_waited = max(seconds_waiting_for_a_core(pid) - waited_before - waited, 0)
            self._clock.give_back(newly_waited)
            if not isinstance(event, TimedOut):
                return event
            self._trim_capture_files()
            waited += newly_waited
            allowed = min(seconds + waited, MAX_STRETCH * seconds)
        return TimedOut()

    def _trim_capture_files(self) -> None:
        """Keep a test that prints without end from filling the disk, and then the memory."""
        for file in self._capture_files:
            size = os.fstat(file).st_size
            if size > CAPTURE_BYTES:
                os.ftruncate(file, 0)
                self._output.close_section(note=f"[{size} bytes of output left out]")
                self.has_flooded = True

    def _open_capture_files(self) -> None:
        self._close_capture_files()
        for descriptor in (1, 2):
            path = f"/proc/{self.pid}/fd/{descriptor}"
            with contextlib.suppress(OSError):
                if stat.S_ISREG(os.stat(path).st_mode):
                    self._capture_files.append(os.open(path, os.O_RDWR))

    def _close_capture_files(self) -> None:
        while self._capture_files:
            os.close(self._capture_files.pop())


def _read_end(file: int) -> str:
    """The last text in an open file."""
    start = max(os.fstat(file).st_size - SECTION_BYTES, 0)
    return readable_end(os.pread(file, SECTION_BYTES, start)).strip()
