"""The facts that a profile holds."""

import re
from dataclasses import dataclass, field
from datetime import date

from packaging.requirements import Requirement

from swe_tasks.harness.contract.job import ProjectConfig
from swe_tasks.harness.contract.paths import translate_path

_MATCHES_NOTHING = r"(?!)"


@dataclass(frozen=True)
class Licence:
    """A project's licence, as a dataset's card gives it."""

    tag: str  # Hugging Face's name for it
    credit: str


@dataclass(frozen=True)
class Profile:
    """What the tool knows about one project. The defaults fit a plain Python project."""

    repo: str = ""
    url: str | None = None  # where anyone can fetch its commits, for a clone that has no remote
    licence: Licence | None = None
    # Each distribution of the project, with the devices that its wheels can drive.
    distributions: dict[str, tuple[str, ...]] = field(default_factory=dict)
    requires: tuple[str, ...] = ()  # what the wheel needs and doesn't declare
    # The wheels that a new task may run on, each with the day on which it was built.
    releases: dict[str, date] = field(default_factory=dict)
    cannot_graft: tuple[str, ...] = ()  # those releases that ship too few headers
    # The requirement for each module of another project that its tests commonly import.
    test_packages: dict[str, str] = field(default_factory=dict)
    # For each accelerator, the usual one first: matches the sources and tests that only it runs.
    device_sources: dict[str, str] = field(default_factory=lambda: {"cuda": r"\.(cu|cuh)$"})
    # Matches the inputs of code generators. A compile may fail because they were not built.
    generator_inputs: str = _MATCHES_NOTHING
    idle_sources: str = _MATCHES_NOTHING  # matches what no wheel holds or runs
    place_of_error: str = _MATCHES_NOTHING  # captures the source file in a compiled error's text
    runs_files_as_scripts: bool = False  # its own CI runs `python FILE`, and not pytest
    first_timeout: float = 120  # for a test of a new task, until it is known how long that takes
    project: ProjectConfig = field(default_factory=ProjectConfig)

    @property
    def implied(self) -> list[str]:
        """What every environment gets beside a task's own requirements."""
        return ["pytest>=7", *self.requires]

    @property
    def test_requirements(self) -> list[str]:
        """What the project's own tests commonly import, besides what every environment gets."""
        implied = {Requirement(text).name for text in self.requires}
        return sorted(set(self.test_packages.values()) - implied)

    def is_built(self, path: str) -> bool:
        """Tell whether a file is known to be one that the project's wheel is built from."""
        layout = self.project.layout
        if not layout:
            return False
        return bool(translate_path(path, layout) or re.search(self.project.compiled, path))

    def device_of(self, path: str) -> str:
        """The one accelerator that runs a file, or else `cpu`."""
        for device, pattern in self.device_sources.items():
            if re.search(pattern, path):
                return device
        return "cpu"

    def is_out_of_reach(self, path: str) -> bool:
        """Tell whether a CPU may run a compiled file, though no graft can take it in."""
        if self.device_of(path) != "cpu" or re.search(self.idle_sources, path):
            return False
        graft = self.project.graft
        return not (graft and graft.takes_in(path))

    def drives(self, wheel: str | None, device: str) -> bool:
        """Tell whether a wheel can use a device. An unknown wheel is taken to use any."""
        devices = self.distributions.get((wheel or "").partition("==")[0].lower())
        return devices is None or device in devices
