"""The supervisor's handle on a Python process and the chain of forks under it.

An interpreter forks to preload a package, that forks for a call, and that for a test alone.
Only the deepest process is ever active, so they share one socket.
`worker/fork_server.py` is the other end.
"""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections import deque
from pathlib import Path

from ..portable.events import (
    Envelope,
    Event,
    Exited,
    Forked,
    Request,
    TimedOut,
    decode_event,
    encode_request,
)
from ..system.network import SandboxNetwork
from ..system.output_log import OutputLog

# Garbage collection doubles the time of a large import, so it is off until tests are collected.
_START = """
import gc, sys; gc.disable(); sys.path[0] = sys.argv[1]
from {harness}.worker.main import main; main()
"""
_PATIENCE = 300.0  # for our own code to start or to end a process, on a busy machine


class ForkClient:
    """Starts an interpreter, sends requests to its deepest fork, and reads the events."""

    def __init__(
        self, python: list[str], env: dict[str, str], output: OutputLog, network: SandboxNetwork
    ) -> None:
        self._socket, theirs = socket.socketpair()
        self._output = output
        self._buffer = b""
        self._events: deque[Event] = deque()
        # The harness's package has another name and place in a sandbox than on the host.
        harness = __name__.rsplit(".", 2)[0]
        import_root = Path(__file__).parents[__name__.count(".")]
        start = _START.format(harness=harness)
        with theirs:
            self._root = subprocess.Popen(
                [*python, "-c", start, str(import_root), str(theirs.fileno())],
                cwd="/",
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output.sink,
                stderr=output.sink,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                preexec_fn=network.enter,
            )
        self.pids = [self._root.pid]  # the chain, from its root down
        self.preloaded = ""  # identifies the build that the first fork has imported

    @property
    def depth(self) -> int:
        """How many processes the chain has."""
        return len(self.pids)

    def is_alive(self) -> bool:
        """Whether the root still runs. It first catches up on any death while nobody listened."""
        while self.pids and not isinstance(self.next_event(0), TimedOut):
            pass
        return bool(self.pids)

    def send(self, request: Request) -> None:
        """Have the deepest process do `request`."""
        self._write(encode_request(Envelope(request, self.depth, fork=False)))

    def fork(self, request: Request) -> None:
        """Have the deepest process fork, and the child do `request`."""
        self._write(encode_request(Envelope(request, self.depth, fork=True)))
        event = self.next_event(time.monotonic() + _PATIENCE)
        if isinstance(event, TimedOut):
            raise ChildProcessError(
                f"Python did not start in {_PATIENCE:g} s, so the machine is overloaded. "
                "Run again with fewer --jobs."
            )
        if not isinstance(event, Forked):
            raise ChildProcessError(
                "Python ended as it started. Check the memory and the task's requirements. "
                f"{self._output.close_section()}"
            )

    def resume(self) -> None:
        """Let the deepest process go on from `ForkServer.wait`."""
        self._write(b"")

    def next_event(self, deadline: float) -> Event:
        """The next event, or `TimedOut` at the deadline."""
        while not self._events:
            left = deadline - time.monotonic()
            if self._output.wait([self._socket.fileno()], min(left, 0.5)):
                self._read()
            elif self._root.poll() is not None:
                self._note_death_of_root()
            if left <= 0 and not self._events:
                return TimedOut()
        event = self._events.popleft()
        if isinstance(event, Forked):
            self.pids.append(event.pid)
        elif isinstance(event, Exited):
            del self.pids[event.depth :]
        if self.depth < 2:
            self.preloaded = ""
        return event

    def unwind(self, depth: int) -> None:
        """End all but the first `depth` processes, with all that they have started."""
        if self.depth <= depth:
            return
        _signal(self.pids[depth], signal.SIGKILL)
        # The parent has to report the death, and a test may have stopped it.
        _signal(self.pids[max(depth - 1, 0)], signal.SIGCONT)
        deadline = time.monotonic() + _PATIENCE
        while self.depth > depth:
            if isinstance(self.next_event(deadline), TimedOut):
                raise ChildProcessError("a test's process would not end")

    def close(self) -> None:
        """Kill the root. Its forks die with it."""
        self._root.kill()
        self._root.wait()
        self._socket.close()

    def _write(self, line: bytes) -> None:
        with contextlib.suppress(ConnectionError):  # `next_event` will report the death
            self._socket.sendall(line + b"\n")

    def _note_death_of_root(self) -> None:
        self._events.append(Exited(depth=0, code=self._root.wait()))

    def _read(self) -> None:
        """Queue the events that have arrived."""
        try:
            block = self._socket.recv(1 << 20)
        except ConnectionError:
            block = b""
        if not block:
            self._note_death_of_root()
        *lines, self._buffer = (self._buffer + block).split(b"\n")
        for line in filter(None, lines):
            event = decode_event(line)
            if event is not None:
                self._events.append(event)


def _signal(pid: int, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)
