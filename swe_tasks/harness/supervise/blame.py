"""Blame a crash or a hang on a test.

One that comes while a file is being collected has no test to blame. `FileProcess.collect` reports
that file as uncollected.
"""

from __future__ import annotations

from ..contract.events import Exited, Finished, TimedOut
from ..contract.report import Outcome
from ..system.processes import describe_exit


def blame_crash_or_hang(
    ending: Exited | TimedOut, tests: list[str], started: list[str], output: str, timeout: float
) -> Finished:
    """The result for the one test that is at fault when a process dies or hangs over `tests`.

    That is the last to have started, even if it has finished: between two tests, it is the earlier
    one that has brought the process down. If none has started, it is the first.
    """
    culprit = started[-1] if started else tests[0]
    outcome: Outcome = "timeout" if isinstance(ending, TimedOut) else "crashed"
    return Finished(culprit, outcome, describe_ending(ending, output, timeout))


def describe_ending(ending: Exited | TimedOut, output: str, timeout: float) -> str:
    """A process's last output, and then one line on how it ended."""
    if isinstance(ending, TimedOut):
        cause = f"Stopped after {timeout:g} s, the task's timeout."
    else:
        cause = f"The process {describe_exit(ending.code)}."
    return f"{output}\n{cause}".strip()
