"""All that a task's jobs are made from: its environment, its snapshot and its tests."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..errors import TaskError
from ..harness.commands import DEFINES_TESTS, TEST_FILE
from ..harness.job import Files, Job, Phase, Recipe
from ..harness.records import Report
from ..profiles import profile_for
from ..runners.pins import label, resolve
from ..runners.runner import Environment
from ..runners.sandbox import Order
from ..runners.wheels import Wheel, download
from ..task.apply import apply_patch, without_protected
from ..task.evidence import Fidelity, Note
from ..task.folder import LOCK, SCRIPT, TEST_PATCH, Task
from ..task.lock import Lock, Resolution
from ..task.origins import commit_archive, git_origin, top_level, wheel_origin
from ..task.patch import Patch
from ..task.snapshot import Snapshot
from ..task.unchanged import is_unchanged
from .session import Session

_PYTEST_NEEDS = ("pytest", "iniconfig", "packaging", "pluggy", "pygments")
_AKIN = re.compile(r"(^|_)(tests?|check)_|_tests?$")


@dataclass(frozen=True)
class Fix:
    """A solution or a model's patch, applied. The two are treated alike."""

    changes: Files
    protected: list[str]
    dropped: list[str]


class Setup:
    """Each part is worked out when it is first needed, so a cached result costs no download."""

    def __init__(self, task: Task, session: Session) -> None:
        self.task = task
        self.manifest = task.manifest
        if missing := self.manifest.snapshot.needs_source:
            raise TaskError(f"task.toml: the task is marked needs-source. {missing}")
        self.session = session
        self.profile = profile_for(self.manifest.wheel)
        self.warnings: list[Note] = []
        self.calls = 0  # those of a conclusion, to hold other fixes to
        self._lock = task.lock

    def say(self, text: str) -> None:
        self.session.progress(self.task.id, text)

    @cached_property
    def absent_device(self) -> str:
        device = self.manifest.device
        usable = self.profile.drives(self.manifest.wheel, device)
        return "" if usable and self.session.runner.has_device(device) else device

    @cached_property
    def environment(self) -> Environment:
        return self.environment_of(self.manifest.requirements)

    @property
    def pins(self) -> Resolution:
        """The runtime, in terms that are the same on every machine."""
        return self._runtime_pins(self.manifest.requirements)

    def environment_of(self, requirements: list[str]) -> Environment:
        device = "cpu" if self.absent_device else self.manifest.device
        return self.session.runner.environment(self._runtime_pins(requirements), device)

    @cached_property
    def recipe(self) -> Recipe:
        recipe = self.profile.recipe
        layout = self._layout(self.manifest.wheel) if self.manifest.runs_over_wheel else {}
        # A task's own build line may make the very package that would be preloaded.
        preload = "" if self.manifest.runtime.build == "command" else recipe.preload
        paths = [*self.manifest.runtime.import_paths, *recipe.import_paths]
        return replace(recipe, layout=layout, preload=preload, import_paths=paths)

    @cached_property
    def snapshot(self) -> Snapshot:
        origin, archive = self.manifest.snapshot, None
        if origin.git and origin.commit:
            if not commit_archive(origin.commit).exists():
                self.say("fetching the snapshot")
            is_relative = origin.git.startswith(".")
            archive = git_origin(
                str(self.task.folder / origin.git) if is_relative else origin.git, origin.commit
            )
        elif origin.wheel:
            wheel = self._wheel(origin.wheel)
            archive = wheel_origin(wheel.path, wheel.sha256, self._layout(origin.wheel))
        return Snapshot(archive, self.task.base)

    @cached_property
    def tests(self) -> Files:
        return apply_patch(self.task.test_patch, self.snapshot)

    @cached_property
    def test_files(self) -> list[str]:
        """What runs when there is no tests/test.sh."""
        if self.task.script is not None:
            return []
        touched = {p: file.data for p, file in self.tests.items() if file and p.endswith(".py")}
        named = [path for path in touched if TEST_FILE.fullmatch(os.path.basename(path))]
        defining = [path for path, text in touched.items() if DEFINES_TESTS.search(text)]
        # Such as check_io.py or io_tests.py, unless a test file takes its classes from there.
        akin = [
            path
            for path in touched
            if _AKIN.search(stem := Path(path).stem)
            and (path in defining or not (named or defining))
            and not any(stem.encode() in touched[other] for other in named)
        ]
        files = list(dict.fromkeys([*(named or defining), *akin]))
        if not files:
            raise TaskError(
                f"{TEST_PATCH} adds or changes no test file, such as tests/test_x.py. "
                f"Add one, or name the tests to run in {SCRIPT}."
            )
        return files

    def id_before_test_patch(self, test: str) -> str | None:
        """None for a test that the test patch adds or changes."""
        path, separator, name = test.partition("::")
        sections = self.task.test_patch.sections
        old_path = next((s.old for s in sections if s.new == path and s.old), path)
        old = self.snapshot.get(old_path)
        is_kept = old and is_unchanged(name, old, self.tests.get(path, old))
        return old_path + separator + name if is_kept else None

    @property
    def fidelity(self) -> Fidelity:
        if not self.manifest.runs_over_wheel:
            return "exact"
        if not self.manifest.on_wheel:
            return "approximate"
        patches_base = not self.task.base.keys().isdisjoint(self.task.solution.paths)
        return "reconstructed" if patches_base or self.manifest.snapshot.reconstructed else "exact"

    def apply(self, patch: Patch, selected: Collection[str] = ()) -> Fix:
        """`selected` are the files of the selected tests, as far as they are known."""
        protected = sorted({*self.task.test_patch.paths, *selected})
        allowed, dropped = without_protected(patch, protected)
        return Fix(apply_patch(allowed, self.snapshot), protected, dropped)

    def job(self, phase: Phase, fix: Fix, repeats: Iterable[int]) -> Job:
        archive = None if self.manifest.on_wheel else self.snapshot.archive
        return Job(
            phase=phase,
            repeats=list(repeats),
            build=self.manifest.runtime.build,
            command=self.manifest.runtime.command,
            recipe=self.recipe,
            origin=archive.name if archive else "",
            on_wheel=self.manifest.on_wheel,
            base=self.task.base,
            tests=self.tests,
            changes=fix.changes,
            script=self.task.script,
            test_files=self.test_files,
            protected=fix.protected,
            ignore=self.manifest.tests.ignore,
            timeout=self.manifest.tests.timeout,
            calls=self.calls,
            workers=self.session.jobs,
        )

    def submit(
        self, job: Job, environment: Environment | None = None, *, fresh: bool = False
    ) -> Future[Report]:
        order = Order(job, self.snapshot.archive, self.say)
        return self.session.submit(environment or self.environment, order, fresh=fresh)

    def check_lock(self) -> None:
        """The origin must hold the very files that the task was recorded on."""
        for path, sha256 in (self._lock.files if self._lock else {}).items():
            is_same_origin = self._lock and self._lock.origin == self._origin_name
            if is_same_origin and path not in self.task.base and self._hash(path) != sha256:
                raise TaskError(
                    f"{LOCK}: the snapshot's {path} is not the file that was recorded. "
                    "If that is meant, run `swe-tasks verify --record`."
                )

    def new_lock(self) -> Lock:
        """A lock for the task as it is now. Pins that it has already are kept."""
        manifest = self.manifest
        resolutions = [self._runtime_pins(manifest.requirements)]
        if manifest.snapshot.wheel and manifest.snapshot.wheel != manifest.wheel:
            resolutions.append(self._pins([manifest.snapshot.wheel], None))
        if manifest.fixed_requirements:
            resolutions.append(self._runtime_pins(manifest.fixed_requirements))
        patched = sorted({*self.task.test_patch.paths, *self.task.solution.paths})
        files = {path: sha256 for path in patched if (sha256 := self._hash(path))}
        return Lock(origin=self._origin_name, files=files, resolutions=resolutions)

    @property
    def _origin_name(self) -> str:
        return self.manifest.snapshot.wheel or self.manifest.snapshot.commit or ""

    def _hash(self, path: str) -> str | None:
        file = self.snapshot.get(path)
        return hashlib.sha256(file.data).hexdigest() if file else None

    def _runtime_pins(self, requirements: list[str]) -> Resolution:
        """Without a release of the project that a requirement brings along: it may hold the fix."""
        resolution = self._pins(requirements, self.profile.implied)
        if self.manifest.runs_over_wheel or self.manifest.snapshot.wheel:
            return resolution
        wanted = {*_PYTEST_NEEDS, *(canonicalize_name(Requirement(r).name) for r in requirements)}
        pins = [pin for pin in resolution.pins if pin.name in wanted or not self._is_own(pin.name)]
        return resolution.model_copy(update={"pins": pins})

    def _is_own(self, distribution: str) -> bool:
        """Whether the solution edits a module of that name."""
        edited = [Path(s.path) for s in self.task.solution.sections if s.old == s.new]
        for root in (*self.manifest.runtime.import_paths, "."):
            home = Path(root, distribution.replace("-", "_"))
            is_in_package = any(path.is_relative_to(home) for path in edited)
            if Path(f"{home}.py") in edited or (
                is_in_package and self.snapshot.get(f"{home}/__init__.py")
            ):
                return True
        return False

    def _pins(self, requirements: list[str], implied: list[str] | None) -> Resolution:
        for resolution in self._lock.resolutions if self._lock else ():
            if resolution.requirements == label(requirements, implied):
                return resolution
        stale = Note(
            code="stale-lock",
            message=f"{LOCK} lacks the task's requirements. Run `swe-tasks verify --record`.",
        )
        if self._lock and stale not in self.warnings:
            self.warnings.append(stale)
        return resolve(requirements, implied)

    def _wheel(self, release: str | None) -> Wheel:
        """The file of the runtime's or the snapshot's wheel, downloaded."""
        runner, name = self.session.runner, canonicalize_name(str(release).partition("==")[0])
        if release == self.manifest.wheel:
            wheels = self.environment.wheels
        else:
            wheels = runner.environment(self._pins([str(release)], None)).wheels
        download(wheels, runner.target, self.say)
        for wheel in wheels:
            if wheel.name == name:
                return wheel
        raise TaskError(f"{LOCK} has no pin for {release}. Delete it, and verify with --record.")

    def _layout(self, release: str | None) -> dict[str, str]:
        """Where the wheel's packages stand in its repository."""
        if known := profile_for(release).recipe.layout:
            return known
        paths = [*self.task.base, *self.task.solution.paths]
        layout = {}
        for package in top_level(self._wheel(release).path):
            in_src = any(Path(path).is_relative_to(f"src/{package}") for path in paths)
            layout[f"src/{package}" if in_src else package] = package
        return layout
