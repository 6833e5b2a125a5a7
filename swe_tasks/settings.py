"""The environment variables of swe-tasks. They are read here, once for each run."""

import logging
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

logger = logging.getLogger(__name__)

_SIZE = re.compile(r"(\d{1,20}(?:\.\d+)?) ?(?:([kmgt])i?)?b?", re.IGNORECASE | re.ASCII)
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


@dataclass(frozen=True)
class Settings:
    """What the environment says. docs/reference/commands.md describes each variable."""

    cache_folder: Path
    container_memory: str
    base_image: str  # empty: the Docker runner chooses one
    conda_channel: str = field(repr=False)  # where interpreters come from; it may hold a token
    shares_network: bool  # local tests get the machine's network, not a loopback of their own
    # Only for messages: Docker's client reads these variables itself.
    docker_host: str
    docker_context: str

    @property
    def container_bytes(self) -> int | None:
        """`container_memory` as Docker's command reads it, or None if it is no size."""
        size = _SIZE.fullmatch(self.container_memory)
        if not size:
            return None
        number, unit = size.groups("")
        return int(float(number) * _UNITS[unit.lower()])


_current: Settings | None = None


def load() -> Settings:
    """Read the environment, and keep the result for `current`.

    A command or a call of the API does this as it starts.
    """
    global _current
    cache_folder = user_cache_path("swe-tasks")
    if os.environ.get("SWE_TASKS_CACHE"):
        cache_folder = Path(os.environ["SWE_TASKS_CACHE"]).expanduser().absolute()
    _current = Settings(
        cache_folder=cache_folder,
        container_memory=os.environ.get("SWE_TASKS_MEMORY", "").strip() or "8g",
        base_image=os.environ.get("SWE_TASKS_BASE_IMAGE", ""),
        conda_channel=os.environ.get("SWE_TASKS_CONDA_CHANNEL", "").strip() or "conda-forge",
        shares_network=os.environ.get("SWE_TASKS_NETWORK", "").strip().lower() == "host",
        docker_host=os.environ.get("DOCKER_HOST", ""),
        docker_context=os.environ.get("DOCKER_CONTEXT", ""),
    )
    logger.info("%s", _current)
    return _current


def current() -> Settings:
    """The settings of this run."""
    return _current or load()
