"""What this machine can run, and how to get the rest."""

import shutil
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.compiler import compiler_version

from .choose import make_runner
from .local import LocalRunner
from .names import RUNNER_NAMES, RunnerName

_GB = 2**30
_NEEDED_SPACE = 3 * _GB  # a large wheel, its environment and its precompiled headers, twice over


class Diagnostic(NamedTuple):
    """Whether one part works. `detail` says what was found, or how to get it."""

    name: str
    ok: bool
    detail: str


def diagnose_runners() -> list[Diagnostic]:
    """Check each runner. One that works is enough to run tasks."""
    return [_diagnose(f"{name} runner", partial(_check_runner, name)) for name in RUNNER_NAMES]


def diagnose_machine() -> list[Diagnostic]:
    """Check the other parts: the tools, the hardware and the cache."""
    return [
        _diagnose("git", _check_git),
        _diagnose("local graft", compiler_version),
        _diagnose("cuda", _check_cuda),
        _diagnose("cache", _check_cache),
    ]


def _diagnose(name: str, check: Callable[[], str]) -> Diagnostic:
    """Run a check, which returns its detail, or raises with the remedy."""
    try:
        return Diagnostic(name, True, check())
    except (MachineError, OSError) as error:
        return Diagnostic(name, False, str(error))


def _check_runner(name: RunnerName) -> str:
    return make_runner(name, progress=lambda text: None).describe()


def _check_git() -> str:
    path = shutil.which("git")
    if path is None:
        raise MachineError("git is not on the PATH", "Install it.")
    return path


def _check_cuda() -> str:
    if LocalRunner().has_device("cuda"):
        return "an NVIDIA driver is loaded. Tasks also need a GPU wheel"
    raise MachineError("no NVIDIA driver is loaded, so tasks for cuda come out as needs-hardware.")


def _check_cache() -> str:
    with cache.scratch() as folder:
        free = shutil.disk_usage(folder).free
    state = f"{cache.root()}, {free / _GB:.1f} GB free"
    if free < _NEEDED_SPACE:
        raise MachineError(state, "Free some space, or move it with SWE_TASKS_CACHE.")
    return state
