"""Take requests from the supervisor, fork for them, and report how each child ended."""

from __future__ import annotations

import gc
import os
import random
import socket
import threading
import traceback
from collections.abc import Callable
from typing import NoReturn

from ..contract.events import Event, Exited, Forked, Request, decode_request, encode_event
from ..system.processes import adopt_orphans, die_with_parent, end_children, has_children

Handler = Callable[[Request], None]


class ForkServer:
    """This process's end of the socket to the supervisor."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._socket = socket.socket(fileno=descriptor)
        self._lines = self._socket.makefile("rb")
        # Tests patch these, and events must get through all the same.
        self._getpid = os.getpid
        self._send = self._socket.sendall
        self._receive = self._socket.recv
        self._pid = os.getpid()
        self._depth = 1

    def emit(self, event: Event) -> None:
        """Send `event` to the supervisor."""
        if self._getpid() != self._pid:
            os._exit(0)  # a test forked, and its child ran on into pytest
        # The first line break ends any line that a killed child has left unfinished.
        self._send(b"\n" + encode_event(event) + b"\n")

    def wait(self) -> None:
        """Wait until the supervisor has filed the output so far."""
        self._receive(1)

    def serve(self, handle: Handler) -> NoReturn:
        """Give each request for this process to `handle`, here or in a fork."""
        adopt_orphans()
        gc.freeze()  # or each child would copy the whole heap at its first collection
        for line in self._lines:
            if not line.strip():
                continue  # meant to end the `wait` of a child that has died
            envelope = decode_request(line)
            if envelope.depth != self._depth:
                continue  # meant for a child that has died
            if envelope.fork:
                self._fork(handle, envelope.request)
            else:
                handle(envelope.request)
        os._exit(0)

    def _fork(self, handle: Handler, request: Request) -> None:
        """Handle `request` in a child, and report the child's end."""
        random_state = random.getstate()
        pid = os.fork()
        if pid:
            _, status = os.waitpid(pid, 0)
            end_children()
            self.emit(Exited(depth=self._depth, code=os.waitstatus_to_exitcode(status)))
            return
        try:
            if self._depth > 1:
                # Python reseeds in a fork, but a seed that was set at import must hold.
                random.setstate(random_state)
            os.setpgid(0, 0)
            die_with_parent()
            self._pid = self._getpid()
            self._depth += 1
            self.emit(Forked(self._pid))
            handle(request)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)


def can_fork(*, trust_native_threads: bool) -> bool:
    """Whether a fork would have all that this process has: threads and children stay behind."""
    if trust_native_threads:
        threads = threading.active_count()
    else:
        threads = len(os.listdir("/proc/self/task"))
    return threads == 1 and not has_children()
