"""The one place that prints an error and chooses its exit status."""

import os
import signal
import sys

from swe_tasks.errors import (
    INTERNAL_FAULT_STATUS,
    MachineError,
    SweTasksError,
    UsageError,
    describe_internal_fault,
)
from swe_tasks.text import printable

_WRONG_PATH = {
    FileNotFoundError: "does not exist. Check the path.",
    FileExistsError: "is in the way, where a folder is needed. Name another path, or move it.",
    PermissionError: "is closed to you. Check its permissions, or name another path.",
    IsADirectoryError: "is a folder. Name a file.",
    NotADirectoryError: "has a file where a folder is needed. Check the path.",
}


def report_failure(error: BaseException) -> int:
    """Say on stderr why a command has ended early, and return its exit status."""
    if isinstance(error, BrokenPipeError):
        # Nobody reads our output. Python would fail again as it flushes stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    if isinstance(error, KeyboardInterrupt):
        _print("interrupted. Run it again to resume.")
        return 128 + signal.SIGINT
    if isinstance(error, SweTasksError):
        _print(str(error))
        return error.exit_status
    if isinstance(error, OSError):
        _print(_describe_os_error(error))
        if type(error) in _WRONG_PATH:
            return UsageError.exit_status
        return MachineError.exit_status
    print(printable(describe_internal_fault(error)), file=sys.stderr)
    return INTERNAL_FAULT_STATUS


def _print(message: str) -> None:
    print(f"swe-tasks: {printable(message)}", file=sys.stderr)


def _describe_os_error(error: OSError) -> str:
    if error.filename and not error.filename2 and type(error) in _WRONG_PATH:
        return f"{error.filename} {_WRONG_PATH[type(error)]}"
    return f"{error}. Check the path, and the free space."
