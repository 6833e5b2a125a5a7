"""Tell whether a failure is for want of memory or disk, and so says nothing about the code."""

from __future__ import annotations

import contextlib
import re
import resource
import shutil
from pathlib import Path

from ..contract.job import Phase
from ..contract.report import JobFailedError

_NO_MEMORY = "ran out of memory. Free some, or raise the limit: in Docker, SWE_TASKS_MEMORY."
_NO_DISK = "ran out of disk space. Free some, or move TMPDIR. In Docker, raise SWE_TASKS_MEMORY."

_FULL_BYTES = 1 << 20
_ROOMY_BYTES = 1 << 30  # with more than this free, a test's words alone are not believed
_SAYS_NO_DISK = re.compile(r"No space left on device|Disk quota exceeded|disk is full")
_SAYS_NO_MEMORY = re.compile(r"^[\w.]*MemoryError\b|^OSError: \[Errno 12\]", re.MULTILINE)
_PRETENDS = re.compile(r"^\s+raise (MemoryError|OSError)\b", re.MULTILINE)


class LimitWatch:
    """Compares the machine's counters after a failure with those at the last `mark`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._oom_counter = _find_oom_counter()
        self._believes_memory_errors = False
        self._oom_kills = 0
        self._written = 0

    def start(self, phase: Phase) -> None:
        """Get ready for a job."""
        # On the base, a request for an absurd amount may be the very bug.
        limits = [
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        ]
        is_limited = any(limit != resource.RLIM_INFINITY for limit in limits)
        self._believes_memory_errors = phase == "fixed" or is_limited
        self.mark(None)

    def mark(self, pid: int | None) -> None:
        """Read the counters, as the process `pid` is about to do something else."""
        self._oom_kills = _read_counter(self._oom_counter, "oom_kill")
        self._written = _bytes_written(pid)

    def check(self, subject: str, failure: str, pid: int | None = None) -> None:
        """End the job if a limit explains the `failure` of `subject`."""
        limit = self.limit_met(failure, pid)
        if limit:
            raise JobFailedError("machine-limit", f"{subject} {limit}", failure)

    def limit_met(self, failure: str, pid: int | None = None) -> str:
        """The limit that explains a failure since the last `mark`, with its remedy, or ""."""
        if _read_counter(self._oom_counter, "oom_kill") > self._oom_kills:
            return _NO_MEMORY
        is_real = not _PRETENDS.search(failure)
        if is_real and self._believes_memory_errors and _SAYS_NO_MEMORY.search(failure):
            return _NO_MEMORY
        free = shutil.disk_usage(self._folder).free
        # The file that has filled the disk is often gone by now.
        has_written_enough = _bytes_written(pid) - self._written > 0.9 * free
        says_so = is_real and free < _ROOMY_BYTES and _SAYS_NO_DISK.search(failure)
        if free < _FULL_BYTES or has_written_enough or says_so:
            return _NO_DISK
        return ""


def _find_oom_counter() -> Path:
    """The file that counts kills for want of memory: our control group's, or the machine's."""
    groups = []
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            if controller in ("memory", ""):
                groups.append(group)
    for group in [*groups, ""]:  # a container sees its own group at the top
        for file in (f"memory{group}/memory.oom_control", f"{group}/memory.events"):
            path = Path(f"/sys/fs/cgroup/{file}")
            if path.is_file():
                return path
    return Path("/proc/vmstat")


def _bytes_written(pid: int | None) -> int:
    """How much a process and its finished children have written. 0 if that is unknown."""
    return _read_counter(Path(f"/proc/{pid}/io"), "wchar:") if pid else 0


def _read_counter(file: Path, name: str) -> int:
    with contextlib.suppress(OSError):
        for line in file.read_text().splitlines():
            key, _, value = line.partition(" ")
            if key == name:
                return int(value)
    return 0
