"""Blame a crash or a hang on a test.

One that comes before a runner has its tests is the fault of the file that is being collected, and
one that comes after its last test is the session's. `_record_ending` in call.py tells which.
"""

from __future__ import annotations

from ..portable.events import Exited, Finished, TimedOut
from ..system.processes import describe_exit


def blame_crash_or_hang(unfinished: list[int], last_started: int | None) -> int:
    """The position of the one test that is at fault when a process ends with tests `unfinished`.

    That is the last to have started, even if it has finished: between two tests, it is the earlier
    one that has brought the process down. If none has started, it is the first.
    """
    return unfinished[0] if last_started is None else last_started


def result_of_ending(ending: Exited | TimedOut, output: str, why_stopped: str) -> Finished:
    """The outcome of whatever is blamed. Its text is the last output, and how the process ended."""
    if isinstance(ending, TimedOut):
        return Finished("timeout", f"{output}\n{why_stopped}".strip())
    return Finished("crashed", f"{output}\nThe process {describe_exit(ending.code)}.".strip())
