"""Divide tasks among machines. Every machine works out the same division from the tasks' files."""

import math
from pathlib import Path
from statistics import median
from typing import NamedTuple

from swe_tasks.errors import TaskError
from swe_tasks.task.folder import Task

MAX_SHARDS = 256  # GitHub Actions' limit on the jobs of a matrix

_USUAL_SECONDS = 10.0  # for a task, where no task has a recorded time
_LEAST_SECONDS = 0.1
_MOST_SECONDS = 1e9  # a recorded time beyond this is nonsense
_RUNTIME_SECONDS = 60  # to download and install one
_SHARD_SECONDS = 300  # of work that is worth a machine


class TaskCost(NamedTuple):
    """What running one task takes: its runtime, and its time."""

    folder: Path
    runtime: tuple[str, ...]
    seconds: float


def runtime_of(folder: Path) -> tuple[str, ...]:
    """A key that is equal for tasks that share an environment. A broken task's is empty."""
    try:
        return tuple(sorted(Task(folder).manifest.requirements))
    except (TaskError, OSError):
        return ()


def estimate_costs(folders: list[Path], *, by_time: bool = True) -> list[TaskCost]:
    """The cost of each task. One without a recorded time gets the median of the others.

    Without `by_time`, all tasks take the same time.
    """
    recorded = _recorded_times(folders) if by_time else {}
    usual = median(recorded.values()) if recorded else _USUAL_SECONDS
    costs = []
    for folder in folders:
        seconds = max(_LEAST_SECONDS, recorded.get(folder, usual))
        costs.append(TaskCost(folder, runtime_of(folder), seconds))
    return costs


def total(costs: list[TaskCost]) -> float:
    """The seconds that the tasks take together."""
    return math.fsum(cost.seconds for cost in costs)


def worthwhile_shards(costs: list[TaskCost]) -> int:
    """How many machines the tasks are worth, with the time to install each runtime once."""
    runtimes = {cost.runtime for cost in costs}
    seconds = total(costs) + _RUNTIME_SECONDS * len(runtimes)
    return math.ceil(seconds / _SHARD_SECONDS)


def assign_shards(costs: list[TaskCost], count: int) -> list[list[TaskCost]]:
    """Divide the tasks into `count` shards of about equal time, and keep runtimes together.

    No shard is empty, unless there are fewer tasks than shards.
    """
    groups = _group_by_runtime(costs)
    shards: list[list[TaskCost]] = [[] for _ in range(count)]
    shard_seconds = [0.0] * count
    for group, width in zip(groups, _shards_per_group(groups, count), strict=True):
        lightest_first = sorted(range(count), key=lambda index: shard_seconds[index])
        chosen = lightest_first[:width]
        for cost in group:
            lightest = min(chosen, key=lambda index: shard_seconds[index])
            shards[lightest].append(cost)
            shard_seconds[lightest] += cost.seconds
    return [sorted(shard) for shard in shards]


def _group_by_runtime(costs: list[TaskCost]) -> list[list[TaskCost]]:
    """The tasks of each runtime. The longest group is first, as is the longest task in each."""
    longest_first = sorted(costs, key=lambda cost: (-cost.seconds, cost.folder.name, cost.folder))
    by_runtime: dict[tuple[str, ...], list[TaskCost]] = {}
    for cost in longest_first:
        by_runtime.setdefault(cost.runtime, []).append(cost)
    return sorted(by_runtime.values(), key=total, reverse=True)


def _shards_per_group(groups: list[list[TaskCost]], count: int) -> list[int]:
    """Over how many of the `count` shards each group goes: one, unless it is the work of more."""
    group_seconds = [total(group) for group in groups]
    all_seconds = sum(group_seconds)
    widths = []
    for group, seconds in zip(groups, group_seconds, strict=True):
        fair_share = max(1, round(count * seconds / all_seconds))
        widths.append(min(fair_share, len(group)))

    # Rounding may leave shards empty. Each goes to the group with the most time in a shard.
    task_count = sum(len(group) for group in groups)
    while sum(widths) < min(count, task_count):
        divisible = [index for index, group in enumerate(groups) if widths[index] < len(group)]
        heaviest = max(divisible, key=lambda index: group_seconds[index] / widths[index])
        widths[heaviest] += 1
    return widths


def _recorded_times(folders: list[Path]) -> dict[Path, float]:
    """The seconds in `verified.json`, of the tasks that have a usable one.

    A task may have changed since, but that time is still the best guess.
    """
    times = {}
    for folder in folders:
        try:
            evidence = Task(folder).evidence
        except (TaskError, OSError):
            continue
        if evidence is not None and evidence.seconds < _MOST_SECONDS:  # false for NaN too
            times[folder] = evidence.seconds
    return times
