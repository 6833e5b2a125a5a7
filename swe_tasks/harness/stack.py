"""The supervisor's handle on a Python process and the chain of forks under it.

An interpreter forks to preload a package, that forks to collect a file, and that to run a class.
Only the deepest process is ever active, so they share one socket. `forks.py` is the other end.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from collections import deque
from pathlib import Path

from .channel import Message
from .output import Output

# Garbage collection doubles the time of a large import, so it is off until tests are collected.
_START = """
import gc, sys; gc.disable(); sys.path[0] = sys.argv[1]
from {0}.worker import main; main()
"""
_PATIENCE = 300.0  # for our own code to start or to end a process, on a busy machine


class Stack:
    def __init__(self, python: list[str], env: dict[str, str], output: Output) -> None:
        self._socket, theirs = socket.socketpair()
        self._output = output
        self._buffer = b""
        self._events: deque[Message] = deque()
        home = Path(__file__).parents[__name__.count(".")]
        with theirs:
            self._root = subprocess.Popen(
                [*python, "-c", _START.format(__package__), str(home), str(theirs.fileno())],
                cwd="/",
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output.sink,
                stderr=output.sink,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.pids = [self._root.pid]
        self.preloaded = ""  # identifies the build that the first fork has imported

    @property
    def depth(self) -> int:
        return len(self.pids)

    def is_alive(self) -> bool:
        """Catch up on any death while the stack was idle."""
        while self.pids and self.next_event(0)["event"] != "timeout":
            pass
        return bool(self.pids)

    def send(self, action: str, **arguments: object) -> None:
        self._write(json.dumps({"action": action, "depth": self.depth, **arguments}))

    def resume(self) -> None:
        """Let the deepest process go on from `Line.wait`."""
        self._write("")

    def push(self, action: str, **arguments: object) -> None:
        """Have the deepest process fork, and the child do `action`."""
        self.send(action, fork=True, **arguments)
        event = self.next_event(time.monotonic() + _PATIENCE)
        if event["event"] == "timeout":
            raise ChildProcessError(
                f"Python did not start in {_PATIENCE:g} s, so the machine is overloaded. "
                "Run again with fewer --jobs."
            )
        if event["event"] != "forked":
            raise ChildProcessError(
                "Python ended as it started. Check the memory and the task's requirements. "
                f"{self._output.close_section()}"
            )

    def next_event(self, deadline: float) -> Message:
        """The next event: `exit` when a process has ended, and `timeout` at the deadline."""
        while not self._events:
            left = deadline - time.monotonic()
            if self._output.wait([self._socket.fileno()], min(left, 0.5)):
                self._read()
            elif self._root.poll() is not None:
                self._note_death()
            if left <= 0 and not self._events:
                return {"event": "timeout"}
        event = self._events.popleft()
        if event["event"] == "forked":
            self.pids.append(event["pid"])
        elif event["event"] == "exit":
            del self.pids[event["depth"] :]
        if self.depth < 2:
            self.preloaded = ""
        return event

    def unwind(self, depth: int) -> None:
        """End all but the first `depth` processes, with all that they have started."""
        while self.depth > depth:
            parent = self.pids[max(depth - 1, 0)]
            for pid, signum in ((self.pids[depth], signal.SIGKILL), (parent, signal.SIGCONT)):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signum)
            deadline = time.monotonic() + _PATIENCE
            while self.depth > depth:
                if self.next_event(deadline)["event"] == "timeout":
                    raise ChildProcessError("a test's process would not end")

    def close(self) -> None:
        self._root.kill()
        self._root.wait()
        self._socket.close()

    def _write(self, line: str) -> None:
        with contextlib.suppress(ConnectionError):  # `next_event` will report the death
            self._socket.sendall(f"{line}\n".encode())

    def _note_death(self) -> None:
        self._events.append({"event": "exit", "depth": 0, "code": self._root.wait()})

    def _read(self) -> None:
        try:
            block = self._socket.recv(1 << 20)
        except ConnectionError:
            block = b""
        if not block:
            self._note_death()
        *lines, self._buffer = (self._buffer + block).split(b"\n")
        for line in filter(None, lines):
            with contextlib.suppress(ValueError):  # its writer was killed in mid-line
                self._events.append(json.loads(line))
