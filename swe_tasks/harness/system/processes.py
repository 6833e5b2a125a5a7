"""Tell how a process is doing, and how it has ended."""

from __future__ import annotations

import signal
from pathlib import Path


def seconds_waiting_for_a_core(pid: int) -> float:
    """How long a process has been ready to run while others had the cores. 0 if that is unknown."""
    try:
        _running, waiting, *_ = Path(f"/proc/{pid}/schedstat").read_text().split()
    except (OSError, ValueError):
        return 0.0
    return int(waiting) / 1e9


def describe_exit(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
