"""Do some work for each of many tasks, in this process or on a cluster."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..runners.runner import RunnerName
from ..task.folder import Task
from .session import Session

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# It travels to a worker by its name, so it must stand at the top of a module.
Errand = Callable[[Task, Session, _Item], _Result]


@dataclass(frozen=True)
class Cluster:
    """A Dask scheduler, and what each of its workers makes its session from."""

    address: str
    runner: RunnerName
    jobs: int | None


def spread(
    place: Session | Cluster, errand: Errand[_Item, _Result], items: Iterable[tuple[Path, _Item]]
) -> Generator[tuple[Path, _Item, _Result | Exception], None, None]:
    """Each task folder and item with its result, as they come, or with why it could not travel."""
    if isinstance(place, Cluster):
        from .cluster import on_cluster  # needs an extra

        yield from on_cluster(place, errand, items)
    else:
        yield from place.each(lambda pair: (*pair, errand(Task(pair[0]), place, pair[1])), items)
