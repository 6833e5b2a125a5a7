"""Pick the runner that `--runner` asks for."""

import logging
import os
from importlib import import_module

from swe_tasks.errors import MachineError, UsageError

from .names import RUNNER_CHOICES, RunnerName
from .runner import Runner
from .wheels import ProgressFn

logger = logging.getLogger(__name__)


def choose_runner(name: RunnerName, progress: ProgressFn) -> Runner:
    """Make the runner of that name. `auto` takes Docker if it can, and says which it took."""
    if name not in RUNNER_CHOICES:
        *others, last = RUNNER_CHOICES
        raise UsageError(f"there is no runner {name!r}. Use {', '.join(others)} or {last}.")
    runner = _docker_or_local(progress) if name == "auto" else make_runner(name, progress)
    logger.info("chose the %s runner", runner.name)
    return runner


def make_runner(name: RunnerName, progress: ProgressFn) -> Runner:
    """Import a runner's module, and make the runner. Docker's client is slow to import."""
    runner: Runner = import_module(f".{name}", __package__).make_runner(progress)
    return runner


def usable_cores() -> int:
    """The number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _docker_or_local(progress: ProgressFn) -> Runner:
    try:
        runner = make_runner("docker", progress)
    except MachineError as error:
        progress(f"Using the local runner, as {error.cause}.")
        return make_runner("local", progress)
    progress("Using the docker runner.")
    return runner
