"""Remove what we have made, and nothing else."""

import contextlib
import platform
from pathlib import Path
from typing import NamedTuple

from swe_tasks import cache
from swe_tasks.errors import MachineError

from .docker.container import sweep_containers
from .docker.engine import connect, talking_to_engine
from .docker.images import remove_images
from .local.process import sweep_sandboxes

_QUICK_TO_REMAKE: tuple[cache.Area, ...] = ("results", "logs", "objects")


class Freed(NamedTuple):
    """What `clean` has removed."""

    folder: Path
    size: int  # in bytes
    images: int


def clean(*, everything: bool) -> Freed:
    """Remove what is quick to make again, or everything, and what killed runs have left."""
    areas = cache.AREAS if everything else _QUICK_TO_REMAKE
    size = sum(_remove_area(area) for area in areas)
    cache.sweep()
    if platform.system() == "Linux":
        sweep_sandboxes()
    images = 0
    with contextlib.suppress(MachineError), talking_to_engine():  # there may be no engine
        client = connect()
        sweep_containers(client)
        if everything:
            images = remove_images(client)
    return Freed(cache.root(), size, images)


def _remove_area(area: cache.Area) -> int:
    """Remove one folder of the cache, and return its size in bytes."""
    if not cache.path(area).exists():
        return 0
    # It is moved away first, so that another run never finds half an entry.
    with cache.scratch() as folder:
        moved = cache.path(area).rename(folder / area)
        return sum(path.lstat().st_size for path in moved.rglob("*"))
