"""Answer requests, with each call in a fork of its own."""

import gc
import json
import os
import resource
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Protocol

Message = dict[str, Any]

# An operator that computes a size from an empty shape may ask for all of the machine's memory.
_MEMORY_BYTES = 8 << 30


class Caller(Protocol):
    def answer(self, request: Message, timeout: int) -> Message: ...


def serve(make_caller: Callable[[], Caller]) -> None:
    """Answer the requests on stdin. The program's argument is the seconds that a call may take."""
    timeout, requests = int(sys.argv[1]), json.load(sys.stdin)
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # operators print
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    caller = make_caller()
    gc.freeze()
    for request in requests:
        print(json.dumps(caller.answer(request, timeout)), file=answers)


def in_fork(
    steps: Callable[[Message], Iterator[Message]], request: Message, timeout: int
) -> Message:
    """Make one call in a fork, and return what each of its steps did.

    Each step is reported as it ends, so a crash in the backward pass keeps the outputs.
    """
    reading, writing = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            signal.alarm(timeout)
            if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
                resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
            with os.fdopen(writing, "w", buffering=1) as pipe:
                for step in steps(request):
                    print(json.dumps(step), file=pipe)
        finally:
            os._exit(0)
    os.close(writing)
    answer: Message = {}
    with os.fdopen(reading) as pipe:
        for line in pipe:
            if line.endswith("\n"):  # a crash may cut the last line short
                answer.update(json.loads(line))
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    death = {
        "status": "timeout" if code == -signal.SIGALRM else "crashed",
        "message": signal.Signals(-code).name if code < 0 else f"exit status {code}",
    }
    if "forward" not in answer:
        answer["forward"] = death
    elif answer["forward"]["status"] == "returned":
        answer.setdefault("backward", death)
    return answer
