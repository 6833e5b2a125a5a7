"""Divide tasks among machines. Every machine works out the same division from the tasks' files."""

import contextlib
import math
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ..errors import TaskError
from ..task.folder import Task

MAX_SHARDS = 256  # GitHub Actions' limit on the jobs of a matrix

_USUAL_SECONDS = 10.0  # for a task, where no task has a recorded time
_LEAST_SECONDS = 0.1
_RUNTIME_SECONDS = 60  # to download and install one
_SHARD_SECONDS = 300


class Load(NamedTuple):
    folder: Path
    runtime: tuple[str, ...]
    seconds: float


def runtime_of(folder: Path) -> tuple[str, ...]:
    """Equal for tasks that share an environment."""
    with contextlib.suppress(TaskError, OSError):
        return tuple(sorted(Task(folder).manifest.requirements))
    return ()


def weigh(folders: list[Path], *, by_time: bool = True) -> list[Load]:
    """A task without a recorded time counts as a middling one."""
    times = [_recorded_seconds(folder) if by_time else None for folder in folders]
    usual = median([time for time in times if time is not None] or [_USUAL_SECONDS])
    return [
        Load(folder, runtime_of(folder), max(_LEAST_SECONDS, usual if time is None else time))
        for folder, time in zip(folders, times, strict=True)
    ]


def total(loads: list[Load]) -> float:
    return math.fsum(load.seconds for load in loads)


def worthwhile_shards(loads: list[Load]) -> int:
    installing = _RUNTIME_SECONDS * len({load.runtime for load in loads})
    return math.ceil((total(loads) + installing) / _SHARD_SECONDS)


def divide(loads: list[Load], count: int) -> list[list[Load]]:
    """`count` shards, of which none is empty unless there are fewer tasks than that."""
    by_runtime: dict[tuple[str, ...], list[Load]] = {}
    for load in sorted(loads, key=lambda load: (-load.seconds, load.folder.name, load.folder)):
        by_runtime.setdefault(load.runtime, []).append(load)
    groups = sorted(by_runtime.values(), key=total, reverse=True)
    shards: list[list[Load]] = [[] for _ in range(count)]
    seconds = [0.0] * count
    for group, spread in zip(groups, _spreads(groups, count), strict=True):
        lightest = sorted(range(count), key=seconds.__getitem__)[:spread]
        for load in group:
            index = min(lightest, key=seconds.__getitem__)
            shards[index].append(load)
            seconds[index] += load.seconds
    return [sorted(shard) for shard in shards]


def _spreads(groups: list[list[Load]], count: int) -> list[int]:
    """Over how many shards each runtime goes: one, unless it is the work of several."""
    times = [total(group) for group in groups]
    spreads = [
        min(len(group), max(1, round(count * time / sum(times))))
        for group, time in zip(groups, times, strict=True)
    ]
    while sum(spreads) < min(count, sum(map(len, groups))):
        divisible = (i for i, group in enumerate(groups) if spreads[i] < len(group))
        spreads[max(divisible, key=lambda i: times[i] / spreads[i])] += 1
    return spreads


def _recorded_seconds(folder: Path) -> float | None:
    """Also of a task that has changed since: it is still the best guess."""
    with contextlib.suppress(TaskError, OSError):
        if (evidence := Task(folder).evidence) and evidence.seconds < 1e9:  # nor NaN
            return evidence.seconds
    return None
