"""The environment variables of swe-tasks. They are read here, once for each run."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    """What the environment says. docs/reference/commands.md describes each variable."""

    cache_folder: Path
    container_memory: str
    base_image: str  # empty: the Docker runner chooses one
    shares_network: bool  # local tests get the machine's network, not a loopback of their own
    docker_host: str  # only for messages: Docker's client reads the variable itself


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
        container_memory=os.environ.get("SWE_TASKS_MEMORY", "8g"),
        base_image=os.environ.get("SWE_TASKS_BASE_IMAGE", ""),
        shares_network=os.environ.get("SWE_TASKS_NETWORK", "").strip().lower() == "host",
        docker_host=os.environ.get("DOCKER_HOST", ""),
    )
    logger.info("%s", _current)
    return _current


def current() -> Settings:
    """The settings of this run."""
    return _current or load()
