"""The description of an environment: which wheels a sandbox has installed."""

from dataclasses import dataclass, field
from pathlib import Path

from swe_tasks import cache
from swe_tasks.task.lock import Interpreter, Pin

from .wheels import Wheel


@dataclass(frozen=True)
class Environment:
    """A set of wheels, installed by one runner, with the device that its sandboxes get."""

    key: str  # a hash of the runner, its platform and the wheels; it names the folder or the image
    wheels: tuple[Wheel, ...]
    device: str = "cpu"
    # The key covers these two.
    interpreter: Interpreter | None = field(default=None, compare=False)  # None: the runner's own
    sources: tuple[Pin, ...] = field(default=(), compare=False)  # they are built into wheels

    @property
    def objects(self) -> Path:
        """The cache's folder for what its sandboxes compile."""
        return cache.path("objects", self.key)
