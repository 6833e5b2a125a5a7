"""From a task's requirements to pins, and from those to environments and wheels."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from swe_tasks.errors import MachineError, TaskError
from swe_tasks.profiles import profile_for
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.own_wheels import fetch_wheel, pins_with, wheel_at
from swe_tasks.runners.pins import OLDEST_PYTEST, lock_key
from swe_tasks.runners.runner import Runner
from swe_tasks.runners.terms import Terms
from swe_tasks.runners.wheels import ProgressFn, Wheel, download
from swe_tasks.task.folder import LOCK, MANIFEST, Task
from swe_tasks.task.lock import Resolution
from swe_tasks.task.notes import Note

_PYTEST_NEEDS = ("pytest", "iniconfig", "packaging", "pluggy", "pygments")


class TaskEnvironments:
    """The environments of one task on one runner. Their pins come from its lock, if they can.

    `is_in_snapshot` tells whether the snapshot has a file. It is called only when that matters,
    as the snapshot may have to be fetched.
    """

    def __init__(self, task: Task, runner: Runner, is_in_snapshot: Callable[[str], bool]) -> None:
        self._task = task
        self._manifest = task.manifest
        self._profile = profile_for(task.manifest.wheel)
        self._runner = runner
        self._is_in_snapshot = is_in_snapshot
        self._terms = Terms.of(task.manifest.runtime)
        self._lock = task.lock
        self._is_lock_stale = False

    @cached_property
    def absent_device(self) -> str:
        """The task's device if the machine lacks it or the wheel can't drive it, or else ""."""
        device = self._manifest.device
        if self._profile.drives(self._manifest.wheel, device) and self._runner.has_device(device):
            return ""
        return device

    @cached_property
    def main(self) -> Environment:
        """The environment in which the task's phases run."""
        return self.with_requirements(self._manifest.requirements)

    @property
    def warnings(self) -> list[Note]:
        """A warning if the lock has lacked any of the pins that were asked for so far."""
        if not self._is_lock_stale:
            return []
        message = f"{LOCK} lacks the task's requirements. Run `swe-tasks verify --record`."
        return [Note(code="stale-lock", message=message)]

    def with_requirements(self, requirements: list[str]) -> Environment:
        """The environment for these requirements, such as those of the fixed release."""
        device = "cpu" if self.absent_device else self._manifest.device
        return self._runner.environment(self.pins(requirements), device)

    def pins(self, requirements: list[str]) -> Resolution:
        """The pins of an environment, which are the same on every machine.

        A requirement may bring along a release of the task's own project. That is left out, as
        it may hold the fix.
        """
        resolution = self._resolve(requirements, self._implied)
        if self._manifest.overlays_wheel or self._manifest.snapshot.wheel:
            return resolution
        asked_for = {canonicalize_name(Requirement(text).name) for text in requirements}
        kept = []
        for pin in resolution.pins:
            is_needed = pin.name in asked_for or pin.name in _PYTEST_NEEDS
            if is_needed or not self._is_own_project(pin.name):
                kept.append(pin)
        return resolution.model_copy(update={"pins": kept})

    def release_pins(self, release: str) -> Resolution:
        """The pin of one release, without its dependencies."""
        return self._resolve([release], None)

    def download_wheel(self, release: str, progress: ProgressFn) -> Wheel:
        """Download the runtime's wheel, or the snapshot's."""
        if release == self._manifest.wheel:
            environment = self.main
        else:
            environment = self._runner.environment(self.release_pins(release))
        wheels = environment.wheels
        download(wheels, self._runner.target(environment.interpreter), progress)
        name = canonicalize_name(release.partition("==")[0])
        for wheel in wheels:
            if wheel.name == name:
                return wheel
        raise TaskError(f"{LOCK} has no pin for {release}. Delete it, and verify with --record.")

    def _resolve(self, requirements: list[str], implied: list[str] | None) -> Resolution:
        """The lock's pins for the requirements, or else the index's."""
        key = lock_key(requirements, implied, self._terms)
        own_wheel = self._own_wheel if self._manifest.wheel in requirements else None
        if own_wheel:
            key.append(f"--hash=sha256:{own_wheel.sha256}")
        if self._lock:
            for resolution in self._lock.resolutions:
                if resolution.requirements == key:
                    return resolution
            self._is_lock_stale = True
        if own_wheel:
            others = [text for text in requirements if text != self._manifest.wheel]
            resolve = partial(self._runner.resolve, implied=implied, terms=self._terms)
            return pins_with(own_wheel, others, resolve).model_copy(update={"requirements": key})
        return self._runner.resolve(requirements, implied, self._terms)

    @property
    def _implied(self) -> list[str]:
        """What we add to the requirements. A task with a Python or a day gets that day's pytest."""
        if self._terms.python or self._terms.as_of:
            return [OLDEST_PYTEST, *self._profile.requires]
        return self._profile.implied

    @cached_property
    def _own_wheel(self) -> Wheel | None:
        """The wheel of `wheel_source`, if the task names one. It is fetched unless it is cached."""
        runtime = self._manifest.runtime
        if not (runtime.wheel_source and runtime.wheel_sha256):
            return None
        source = runtime.wheel_source
        if "://" not in source:
            source = str(self._task.folder / source)
        wheel = wheel_at(source, runtime.wheel_sha256)
        if not wheel.is_cached() and fetch_wheel(source) != wheel:
            raise MachineError(
                f"{wheel.filename} is not the file that `wheel_sha256` in {MANIFEST} names",
                "Point `wheel_source` to that build, or give the new hash and record the task.",
            )
        return wheel

    def _is_own_project(self, distribution: str) -> bool:
        """Whether the solution edits a module or a package of that name."""
        sections = self._task.solution.sections
        edited = [Path(section.path) for section in sections if section.old == section.new]
        for root in (*self._manifest.runtime.import_paths, "."):
            module = Path(root, distribution.replace("-", "_"))
            if Path(f"{module}.py") in edited:
                return True
            edits_folder = any(path.is_relative_to(module) for path in edited)
            if edits_folder and self._is_in_snapshot(f"{module}/__init__.py"):
                return True
        return False
