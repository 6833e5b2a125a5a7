"""The names of the runners. This module imports nothing of ours, so a parser can use it."""

from typing import Literal, get_args

# Each but `auto` is also the name of a module in this package.
RunnerName = Literal["auto", "local", "docker"]

RUNNER_CHOICES: tuple[RunnerName, ...] = get_args(RunnerName)
RUNNER_NAMES = tuple(name for name in RUNNER_CHOICES if name != "auto")
