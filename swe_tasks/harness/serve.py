"""A sandbox's main loop: take jobs on stdin, answer on stdout, and clean up when it closes."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import sys
import tempfile
import threading
import traceback
from dataclasses import asdict
from pathlib import Path

from .channel import Channel
from .job import Job
from .limits import IDLE_SECONDS
from .mirror import remove
from .output import Output
from .phase import run_job
from .processes import adopt_orphans, end_children, hide_descriptors
from .store import HostStore
from .supervisor import Context
from .workspace import Workspace


class HostGoneError(BaseException):
    """Nobody waits for the result any more."""


def main(folder: str, *shared_scratch: str) -> None:
    adopt_orphans()
    hide_descriptors()
    os.umask(0o022)
    tempfile.tempdir = folder
    signal.signal(signal.SIGTERM, _give_up)
    signal.signal(signal.SIGALRM, _give_up)
    threading.Thread(target=_watch_host, daemon=True).start()
    channel = Channel(sys.stdin.buffer, sys.stdout.buffer)
    try:
        with contextlib.suppress(HostGoneError, EOFError, ConnectionError):
            workspace = Workspace(Path(folder), tuple(map(Path, shared_scratch)))
            _serve(channel, Context(workspace, HostStore(Path(folder, "store"), channel), Output()))
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        end_children()
        remove(Path(folder))
        os._exit(0)


def _serve(channel: Channel, context: Context) -> None:
    while True:
        signal.alarm(IDLE_SECONDS)
        job = Job.from_json(channel.receive())
        signal.alarm(0)
        try:
            report = run_job(job, context)
        except Exception as error:
            known = isinstance(error, OSError)
            channel.send(
                {"event": "error", "text": str(error) if known else traceback.format_exc()}
            )
            return
        channel.send({"event": "report", "report": asdict(report)})


def _watch_host() -> None:
    """Interrupt whatever is going on as soon as the host closes our stdin, or is killed."""
    poller = select.poll()
    poller.register(sys.stdin, select.POLLHUP | select.POLLRDHUP)
    poller.poll()
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _give_up(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.alarm(2)  # again, should a finalizer swallow the exception
    end_children()
    raise HostGoneError
