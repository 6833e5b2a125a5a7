"""A sandbox's main loop: take jobs on stdin, answer on stdout, and clean up when it closes."""

from __future__ import annotations

import os
import select
import signal
import sys
import tempfile
import threading
import traceback
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

from ..contract.channel import InternalFault, MachineFault, Report, SandboxEnd
from ..contract.exit_statuses import FAULT
from ..contract.limits import IDLE_SECONDS
from ..contract.removal import remove_tree
from ..portable.children import adopt_orphans, end_children, hide_descriptors
from ..run_job import run_job
from ..supervise.sandbox_state import SandboxState
from ..system.output_log import OutputLog
from ..system.store import HostStore
from ..workspace.workspace import Workspace


class HostGoneError(BaseException):
    """Nobody waits for the result any more."""


def main(folder: str, *shared_scratch: str) -> NoReturn:
    """Serve in `folder` until the host goes or a fault occurs, then delete the folder.

    `shared_scratch` are folders elsewhere that are emptied before each repeat.
    """
    status = FAULT
    try:
        _set_up_process(folder)
        channel = SandboxEnd(sys.stdin.buffer, sys.stdout.buffer)
        workspace = Workspace(Path(folder), tuple(map(Path, shared_scratch)))
        store = HostStore(Path(folder, "store"), channel)
        _serve_until_fault(channel, SandboxState(workspace, store, OutputLog()))
    except (HostGoneError, EOFError, ConnectionError):
        status = 0
    except Exception:
        traceback.print_exc()  # the host shows its last line
    finally:
        _clean_up_and_exit(Path(folder), status)


def _set_up_process(folder: str) -> None:
    adopt_orphans()
    hide_descriptors()
    os.umask(0o022)
    tempfile.tempdir = folder
    signal.signal(signal.SIGTERM, _give_up)
    signal.signal(signal.SIGALRM, _give_up)
    threading.Thread(target=_watch_host, daemon=True).start()


def _serve_until_fault(channel: SandboxEnd, sandbox: SandboxState) -> None:
    """Do one job after another. After a fault the sandbox can't be trusted with the next."""
    while True:
        signal.alarm(IDLE_SECONDS)
        job = channel.receive_job()
        signal.alarm(0)
        try:
            report = run_job(job, sandbox)
        except OSError as error:
            channel.send(MachineFault(event="machine-fault", text=str(error)))
            return
        except Exception:
            channel.send(InternalFault(event="internal-fault", traceback=traceback.format_exc()))
            return
        channel.send(Report(event="report", report=asdict(report)))


def _clean_up_and_exit(folder: Path, status: int) -> NoReturn:
    """End all processes, delete `folder`, and exit without waiting for any thread."""
    signal.alarm(0)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        end_children()
        remove_tree(folder)
    except Exception:
        traceback.print_exc()
        os._exit(FAULT)
    os._exit(status)


def _watch_host() -> None:
    """Interrupt whatever is going on as soon as the host closes our stdin, or is killed."""
    poller = select.poll()
    poller.register(sys.stdin, select.POLLHUP | select.POLLRDHUP)
    poller.poll()
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _give_up(*_: object) -> None:
    """Handle a signal by unwinding the main thread."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.alarm(2)  # again, should a finalizer swallow the exception
    end_children()
    raise HostGoneError
