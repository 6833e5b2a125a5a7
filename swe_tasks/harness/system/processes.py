"""Tell how a process is doing, and how it has ended."""

from __future__ import annotations

import os
import signal

_CROWDED_LOAD = 4  # for each core


def seconds_waiting_for_a_core(pid: int) -> float:
    """How long a process has been ready to run while others had the cores. 0 if that is unknown."""
    try:
        with open(f"/proc/{pid}/schedstat", "rb", buffering=0) as file:
            _running, waiting, *_ = file.read().split()
    except (OSError, ValueError):
        return 0.0
    return int(waiting) / 1e9


def is_machine_crowded() -> bool:
    """Whether far more threads have lately waited for a core or the disk than there are cores."""
    return os.getloadavg()[0] > _CROWDED_LOAD * (os.cpu_count() or 1)


def describe_exit(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
