"""The forked side of `stack.py`: take requests, fork for them, and report how each child ended."""

from __future__ import annotations

import gc
import json
import os
import random
import socket
import threading
import traceback
from collections.abc import Callable, Mapping
from typing import NoReturn

from .channel import Message
from .processes import adopt_orphans, die_with_parent, end_children, has_children

Actions = Mapping[str, Callable[[Message], None]]


class Line:
    """This process's end of the socket to the supervisor."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._socket = socket.socket(fileno=descriptor)
        self._requests = self._socket.makefile("rb")
        # Tests patch these, and events must get through all the same.
        self._encode, self._getpid = json.JSONEncoder().encode, os.getpid
        self._send, self._receive = self._socket.sendall, self._socket.recv
        self._pid, self._depth = os.getpid(), 1

    def emit(self, event: str, **fields: object) -> None:
        if self._getpid() != self._pid:
            os._exit(0)  # a test forked, and its child ran on into pytest
        self._send(f"\n{self._encode({'event': event, **fields})}\n".encode())

    def wait(self) -> None:
        """Write nothing more until the supervisor has filed the output so far."""
        self._receive(1)

    def serve(self, actions: Actions) -> NoReturn:
        adopt_orphans()
        gc.freeze()  # or each child would copy the whole heap at its first collection
        for text in filter(bytes.strip, self._requests):  # a blank one was to end a `wait`
            request = json.loads(text)
            if request["depth"] != self._depth:
                continue  # meant for a child that has died
            if request.get("fork"):
                self._fork(actions[request["action"]], request)
            else:
                actions[request["action"]](request)
        os._exit(0)

    def _fork(self, action: Callable[[Message], None], request: Message) -> None:
        state = random.getstate()
        pid = os.fork()
        if pid:
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            end_children()
            self.emit("exit", depth=self._depth, code=code)
            return
        try:
            if self._depth > 1:
                random.setstate(state)  # Python reseeds in a fork; a seed set at import must hold
            os.setpgid(0, 0)
            die_with_parent()
            self._pid, self._depth = self._getpid(), self._depth + 1
            self.emit("forked", pid=self._pid)
            action(request)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)


def can_fork(*, trust_native_threads: bool) -> bool:
    """Whether a fork would have all that this process has: threads and children stay behind."""
    threads = (
        threading.active_count() if trust_native_threads else len(os.listdir("/proc/self/task"))
    )
    return threads == 1 and not has_children()
