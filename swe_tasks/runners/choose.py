"""Pick the runner that `--runner` asks for."""

import os

from ..errors import MachineError, UsageError
from .local import LocalRunner
from .runner import Runner, RunnerName
from .wheels import Say


def choose_runner(name: RunnerName, say: Say) -> Runner:
    """`auto` takes Docker when an engine and a base image are to be had, and says which it took."""
    if name not in ("auto", "local", "docker"):
        raise UsageError(f"there is no runner {name!r}. Use auto, local or docker.")
    if name == "local":
        return LocalRunner()
    from .docker import DockerRunner  # slow to import

    try:
        runner = DockerRunner(say)
    except MachineError as error:
        if name == "docker":
            raise
        say(f"Using the local runner, as {str(error).partition('. ')[0]}.")
        return LocalRunner()
    if name == "auto":
        say("Using the docker runner.")
    return runner


def usable_cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
