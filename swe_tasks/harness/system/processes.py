"""Leave nothing running: adopt orphans, and end them."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
from collections.abc import Collection
from pathlib import Path

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 1, 4, 36


def _prctl(option: int, value: int) -> None:
    # Looked up only here, as hosts that aren't Linux import this package too.
    ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def adopt_orphans() -> None:
    """Become the parent of any descendant whose own parent dies, however it has detached."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def hide_descriptors() -> None:
    """Keep other processes of this user from opening our channel through /proc."""
    _prctl(_PR_SET_DUMPABLE, 0)


def volunteer_for_oom_killer() -> None:
    """Have the kernel kill this process and its children first, so that the harness survives."""
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def seconds_waiting_for_a_core(pid: int) -> float:
    """How long a process has been ready to run while others had the cores. 0 if that is unknown."""
    try:
        _running, waiting, *_ = Path(f"/proc/{pid}/schedstat").read_text().split()
    except (OSError, ValueError):
        return 0.0
    return int(waiting) / 1e9


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def end_children(spare: Collection[int] = ()) -> None:
    """Kill this process's children, and then the orphans that this leaves it."""
    while has_children() and (children := _children() - set(spare)):
        for pid in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid in children:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)


def _children() -> set[int]:
    children, me = set(), os.getpid()
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if int(Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[1]) == me:
                children.add(int(name))
    return children


def describe_exit(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
