"""The facts that a profile holds."""

from dataclasses import dataclass, field
from datetime import date

from ..harness.job import Recipe


@dataclass(frozen=True)
class Profile:
    repo: str = ""
    # Each distribution of the project, with the devices that its wheels can drive.
    distributions: dict[str, tuple[str, ...]] = field(default_factory=dict)
    requires: tuple[str, ...] = ()  # what the wheel needs and doesn't declare
    # The wheels that a new task may run on, each with the day on which it was built.
    releases: dict[str, date] = field(default_factory=dict)
    # The requirement for each module of another project that its tests commonly import.
    test_packages: dict[str, str] = field(default_factory=dict)
    accelerator_sources: str = r"\.(cu|cuh)$"  # matches what no run on a CPU depends on
    recipe: Recipe = field(default_factory=Recipe)

    @property
    def implied(self) -> list[str]:
        """What every environment gets beside a task's own requirements."""
        return ["pytest>=7", *self.requires]

    def drives(self, wheel: str | None, device: str) -> bool:
        devices = self.distributions.get((wheel or "").partition("==")[0].lower())
        return devices is None or device in devices
