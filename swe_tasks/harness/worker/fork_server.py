"""Take requests from the supervisor, fork for them, and report how each child ended."""

import os
import random
import socket
import threading
import traceback
from typing import Callable, List, NoReturn

from ..portable.children import adopt_orphans, die_with_parent, end_children, has_children
from ..portable.events import (
    Collected,
    Collecting,
    Event,
    Exited,
    Forked,
    Proceed,
    Request,
    Run,
    decode_request,
    encode_event,
)
from . import compat

Handler = Callable[[Request], None]


class ForkServer:
    """This process's end of the socket to the supervisor."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._socket = socket.socket(socket.AF_UNIX, fileno=descriptor)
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
            os._exit(0)  # a test forked, and its child ran on into the runner
        # The first line break ends any line that a killed child has left unfinished.
        self._send(b"\n" + encode_event(event) + b"\n")

    def wait(self) -> None:
        """Wait until the supervisor has filed the output so far."""
        self._receive(1)

    def may_collect(self, path: str, *, is_file: bool) -> bool:
        """Announce what is collected next, and return whether the supervisor wants it."""
        self.emit(Collecting(path, is_file))
        answer = self._next_request(_refuse)
        return isinstance(answer, Proceed) and answer.is_wanted

    def offer(self, collected: Collected, run: Callable[[List[int]], None]) -> None:
        """Report a runner's tests, and give `run` the positions that the supervisor chooses."""

        def handle(request: Request) -> None:
            if isinstance(request, Run):
                run(request.positions)
            else:
                _refuse(request)

        self.emit(collected)
        handle(self._next_request(handle))

    def serve(self, handle: Handler) -> NoReturn:
        """Give each request for this process to `handle`, here or in a fork."""
        compat.freeze_heap()  # or each child would copy the whole heap at its first collection
        while True:
            handle(self._next_request(handle))

    def _next_request(self, handle_in_fork: Handler) -> Request:
        """The next request that this process is to do itself. Those before it go to forks."""
        for line in self._lines:
            if not line.strip():
                continue  # meant to end the `wait` of a child that has died
            envelope = decode_request(line)
            if envelope.depth != self._depth:
                continue  # meant for a child that has died
            if not envelope.fork:
                return envelope.request
            self._fork(handle_in_fork, envelope.request)
        os._exit(0)

    def _fork(self, handle: Handler, request: Request) -> None:
        """Handle `request` in a child, and report the child's end."""
        adopt_orphans()
        random_state = random.getstate()
        pid = os.fork()
        if pid:
            _, status = os.waitpid(pid, 0)
            end_children()
            self.emit(Exited(depth=self._depth, code=compat.exit_code(status)))
            return
        try:
            if self._depth > 1:
                # Python reseeds in a fork, but a seed that was set at import must hold.
                random.setstate(random_state)
            else:
                random.seed()  # Python 3.6 does not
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


def _refuse(request: Request) -> NoReturn:
    raise TypeError(f"{request} comes out of turn")


def can_fork(*, trust_native_threads: bool) -> bool:
    """Whether a fork would have all that this process has: threads and children stay behind."""
    if trust_native_threads:
        threads = threading.active_count()
    else:
        threads = len(os.listdir("/proc/self/task"))
    return threads == 1 and not has_children()
