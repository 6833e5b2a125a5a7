"""What builds and tests print: one pipe for all of them, kept as a log of bounded size."""

from __future__ import annotations

import contextlib
import os
import re
import select
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ..contract.limits import DETAIL_CHARACTERS, LOG_BYTES, SECTION_BYTES

_TICK = 0.02
# The lines of Python's dump at a crash that would crowd out those of the project.
_DUMP_NOISE = re.compile(
    r'^(  File ".*/(_pytest|pluggy|unittest|swe_harness)/.*", line \d+ in '
    r"|Extension modules: ).*\n",
    re.MULTILINE,
)
_LONGEST_POLL = 3600  # in seconds; `poll` refuses 25 days or more


class OutputLog:
    def __init__(self) -> None:
        self._source, self.sink = os.pipe()
        os.set_blocking(self._source, False)
        self._section, self._skipped = b"", 0
        self._log = bytearray()

    def wait(self, descriptors: Sequence[int], seconds: float) -> bool:
        """Wait until one of `descriptors` can be read, and gather output meanwhile."""
        deadline = time.monotonic() + seconds
        poller = select.poll()  # `select.select` takes no descriptor past 1,023
        for descriptor in (*descriptors, self._source):
            poller.register(descriptor, select.POLLIN)
        while True:
            left = deadline - time.monotonic()
            milliseconds = 1000 * min(max(left, 0), _LONGEST_POLL)
            ready = {descriptor for descriptor, _ in poller.poll(milliseconds)}
            if self._source in ready:
                self._gather()
            if ready.intersection(descriptors):
                return True
            if left <= 0:
                return False

    def start(
        self,
        argv: list[str],
        cwd: Path,
        env: dict[str, str],
        on_start: Callable[[], None] | None = None,
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=self.sink,
            stderr=self.sink,
            start_new_session=True,
            preexec_fn=on_start,
        )

    def wait_for(
        self, process: subprocess.Popen[bytes], seconds: float, or_else: Sequence[int] = ()
    ) -> bool:
        """Wait until `process` ends or one of `or_else` can be read. False on a timeout."""
        deadline = time.monotonic() + seconds
        while process.poll() is None and not self.wait(or_else, _TICK):
            if time.monotonic() > deadline:
                return False
        return True

    def close_section(self, title: str = "", note: str = "") -> str:
        """File the output since the last section under `title`, and return its end."""
        self._gather()
        text, skipped = self._section, self._skipped
        self._section, self._skipped = b"", 0
        parts = [
            f"--- {title}".encode(errors="replace") if title else b"",
            b"[%d bytes of output left out]" % skipped if skipped else b"",
            text.rstrip(),
            note.encode(errors="replace"),
        ]
        if len(self._log) <= LOG_BYTES:
            self._log += b"".join(part + b"\n" for part in parts if part)
        return readable_end(text)

    def take_log(self) -> str:
        self.close_section()
        log, self._log = self._log, bytearray()
        ending = "\n[the log is cut here, at its size limit]\n" if len(log) > LOG_BYTES else ""
        return log[:LOG_BYTES].decode(errors="replace") + ending

    def _gather(self) -> None:
        with contextlib.suppress(BlockingIOError):
            text = self._section + os.read(self._source, 1 << 20)
            self._skipped += max(len(text) - SECTION_BYTES, 0)
            self._section = text[-SECTION_BYTES:]


def readable_end(output: bytes) -> str:
    """The end of a process's output, without the test runner's frames if it has crashed."""
    return _DUMP_NOISE.sub("", output.decode(errors="replace")).rstrip()[-DETAIL_CHARACTERS:]
