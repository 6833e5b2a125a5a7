"""A sandbox that is a child process, with a temporary folder."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from swe_tasks.harness.contract.removal import remove_tree
from swe_tasks.runners.sandbox import BOOTSTRAP, Sandbox, last_line

_CLEAN_UP_SECONDS = 60  # that a harness gets to end by itself


class HarnessProcess(Sandbox):
    """The harness, with one end of a socket pair as its stdin and stdout."""

    def __init__(self, python: Path, objects: Path) -> None:
        ours, theirs = socket.socketpair()
        self._stderr_file = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            # In a session of its own, so that Ctrl-C reaches only us, and it can clean up.
            self._process = subprocess.Popen(
                [str(python), "-I", "-c", BOOTSTRAP],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._stderr_file,
                start_new_session=True,
            )
        super().__init__(ours, ours.makefile("rb"), objects)

    def __str__(self) -> str:
        return f"process {self._process.pid}"

    def _release(self) -> None:
        self._process.send_signal(signal.SIGCONT)  # a test may have stopped it
        try:
            self._process.wait(_CLEAN_UP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._stderr_file.close()
        if self._process.returncode != 0:
            sweep_sandboxes(older_than=1)

    def _why_lost(self) -> str:
        stderr = ""
        with contextlib.suppress(ValueError):  # an interruption has closed the file
            self._stderr_file.seek(0)
            stderr = self._stderr_file.read().decode(errors="replace")
        detail = last_line(stderr) or "it was killed"
        return f"the harness ended early ({detail}). Check the disk, and run again."


def sweep_sandboxes(older_than: float = 10) -> None:
    """Remove the folders of harnesses that were killed before they could.

    A living harness holds a lock on its folder. A folder that is not `older_than` so many seconds
    stays too, as its harness may be about to lock it.
    """
    for folder in Path(tempfile.gettempdir()).glob("swe-tasks-sandbox-*"):
        with contextlib.suppress(OSError):  # it is locked, or gone, or closed to us
            _remove_if_abandoned(folder, older_than)


def _remove_if_abandoned(folder: Path, older_than: float) -> None:
    import fcntl  # not on every platform

    descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        info = os.fstat(descriptor)
        if info.st_uid == os.getuid() and time.time() - info.st_mtime > older_than:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            remove_tree(folder)
    finally:
        os.close(descriptor)
