"""Leave nothing running: adopt orphans, and end them."""

import contextlib
import ctypes
import os
import signal
from pathlib import Path
from typing import Collection, Set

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


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def end_children(spare: Collection[int] = ()) -> None:
    """Kill this process's children, and then the orphans that this leaves it."""
    while has_children():
        children = _children() - set(spare)
        if not children:
            return
        for pid in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid in children:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)


def _children() -> Set[int]:
    children, me = set(), os.getpid()
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if int(Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[1]) == me:
                children.add(int(name))
    return children
