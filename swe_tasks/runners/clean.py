"""Remove what we have made, and nothing else."""

import contextlib
import platform
from pathlib import Path
from typing import NamedTuple

from .. import cache
from ..errors import MachineError
from .docker.container import sweep_containers
from .docker.engine import connect, talking_to_engine
from .docker.images import remove_images
from .local import sweep_sandboxes

_QUICK_TO_REMAKE: tuple[cache.Area, ...] = ("results", "logs", "objects")


class Freed(NamedTuple):
    folder: Path
    size: int
    images: int


def clean(*, everything: bool) -> Freed:
    size = images = 0
    for area in cache.AREAS if everything else _QUICK_TO_REMAKE:
        if cache.path(area).exists():
            # Moved away first, so that another run never finds half an entry.
            with cache.scratch() as folder:
                moved = cache.path(area).rename(folder / area)
                size += sum(path.lstat().st_size for path in moved.rglob("*"))
    cache.sweep()
    if platform.system() == "Linux":
        sweep_sandboxes()
    with contextlib.suppress(MachineError), talking_to_engine():
        client = connect()
        sweep_containers(client)
        images = remove_images(client) if everything else 0
    return Freed(cache.root(), size, images)
