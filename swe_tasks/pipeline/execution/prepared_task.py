"""Make a task's jobs, out of its environment, its snapshot, its tests and a patch."""

from collections.abc import Collection, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from swe_tasks.errors import TaskError
from swe_tasks.harness.contract.files import Files
from swe_tasks.harness.contract.job import Job, Phase, ProjectConfig
from swe_tasks.harness.contract.paths import translate_path
from swe_tasks.harness.contract.report import JobReport
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.profiles import profile_for
from swe_tasks.runners.cancellation import current_cancellation
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.sandbox import JobRequest
from swe_tasks.task.apply import apply_patch, without_protected
from swe_tasks.task.changed_tests import is_unchanged
from swe_tasks.task.evidence import Fidelity, VerdictSummary
from swe_tasks.task.folder import MANIFEST, Task
from swe_tasks.task.notes import REWOUND
from swe_tasks.task.patch import Patch
from swe_tasks.task.snapshot import Snapshot

from .environments import TaskEnvironments
from .rewind import rewound_files
from .selection import default_test_files
from .snapshots import fetch_snapshot, wheel_layout


@dataclass(frozen=True)
class AppliedPatch:
    """A solution or a model's patch, applied. The two are treated alike."""

    changes: Files
    protected: list[str]  # the task's own files that no patch may change
    dropped: list[str]  # the protected files that this patch would have changed


NO_PATCH = AppliedPatch(changes={}, protected=[], dropped=[])


class PreparedTask:
    """A task in a session, with all that its jobs are made from.

    Each part is worked out when it is first needed, so a cached result costs no download.
    """

    def __init__(self, task: Task, session: Session, *, as_recorded: bool = False) -> None:
        """With `as_recorded`, tests run as in 0.1.0: each class apart, and without capture."""
        self.task = task
        self.as_recorded = as_recorded
        self.manifest = task.manifest
        missing = self.manifest.snapshot.needs_source
        if missing:
            raise TaskError(f"{MANIFEST}: the task is marked needs-source. {missing}")
        self.session = session
        self._origin_holds_fix = False
        self.profile = profile_for(self.manifest.wheel)
        self.environments = TaskEnvironments(
            task, session.runner, is_in_snapshot=lambda path: self.snapshot.get(path) is not None
        )

    @classmethod
    def of_valid(cls, task: Task, session: Session, summary: VerdictSummary) -> Self:
        """The task as a model is to get it, given what verifying it has found."""
        prepared = cls(task, session)
        prepared._origin_holds_fix = summary.warns(REWOUND)
        return prepared

    def progress(self, text: str) -> None:
        """Tell whoever watches the session what is going on with this task."""
        self.session.progress(self.task.id, text)

    @property
    def environment(self) -> Environment:
        """The environment in which the task's phases run."""
        return self.environments.main

    @cached_property
    def snapshot(self) -> Snapshot:
        """The files before any patch. The first use may download them."""
        return fetch_snapshot(self.task, self.environments, self.progress)

    @cached_property
    def project(self) -> ProjectConfig:
        """The profile's settings for the harness, fitted to this task. It may download a wheel."""
        project = self.profile.project
        layout = {}
        if self.manifest.overlays_wheel and self.manifest.wheel:
            layout = wheel_layout(self.task, self.manifest.wheel, self.environments, self.progress)
        # A task's own build line may make the very package that would be preloaded.
        preload = "" if self.manifest.traits.takes_command else project.preload
        import_paths = [*self.manifest.runtime.import_paths, *project.import_paths]
        if self.as_recorded:
            project = replace(project, pytest_args=[*project.pytest_args, "--capture=no"])
        return replace(project, layout=layout, preload=preload, import_paths=import_paths)

    @property
    def fidelity(self) -> Fidelity:
        """How near what runs is to the snapshot."""
        if not self.manifest.overlays_wheel:
            return "exact"
        if not self.manifest.snapshot_is_runtime_wheel:
            return "approximate"
        patches_base = any(path in self.task.base for path in self.task.solution.paths)
        if patches_base or self.manifest.snapshot.reconstructed:
            return "reconstructed"
        return "exact"

    @cached_property
    def rewound(self) -> Files:
        """The files that take the place of the wheel's, whatever the patch."""
        if self._origin_holds_fix:
            base = self.task.base.items()
            return {path: file for path, file in base if translate_path(path, self.project.layout)}
        if self.fidelity != "approximate":
            return {}
        wheel = self.environments.download_wheel(str(self.manifest.wheel), self.progress)
        solved = self.apply(self.task.solution).changes
        grafts = self.manifest.traits.compiles
        rewound = rewound_files(solved, self.snapshot, wheel.path, self.project, grafts=grafts)
        for path in self.manifest.runtime.from_snapshot:
            rewound[path] = self.snapshot.get(path)
            if not rewound[path]:
                raise TaskError(
                    f"`from_snapshot` names {path}, which is no file of the snapshot",
                    "Correct it.",
                    file=MANIFEST,
                )
        return rewound

    @cached_property
    def tests(self) -> Files:
        """The files that the test patch adds, changes or deletes, with it applied."""
        return apply_patch(self.task.test_patch, self.snapshot)

    def check_test_patch(self) -> None:
        """Raise `PatchError` unless the test patch applies to the snapshot."""
        apply_patch(self.task.test_patch, self.snapshot)

    @cached_property
    def test_files(self) -> list[str]:
        """The files to run. Empty if tests/test.sh selects the tests."""
        if self.task.script is not None:
            return []
        return default_test_files(self.tests)

    def id_before_test_patch(self, test: str) -> str | None:
        """A test's id in the snapshot, or None if the test patch adds or changes the test."""
        path, separator, name = test.partition("::")
        old_path = path
        for section in self.task.test_patch.sections:
            if section.old and section.new == path:
                old_path = section.old
                break
        old_file = self.snapshot.get(old_path)
        if old_file and is_unchanged(name, old_file, self.tests.get(path, old_file)):
            return old_path + separator + name
        return None

    def apply(self, patch: Patch, selected: Collection[str] = ()) -> AppliedPatch:
        """Apply a patch to the snapshot, without its changes to protected files.

        `selected` are the files of the selected tests, as far as they are known.
        """
        protected = sorted({*self.task.test_patch.paths, *selected})
        allowed, dropped = without_protected(patch, protected, self.manifest.tests.source_paths)
        return AppliedPatch(apply_patch(allowed, self.snapshot), protected, dropped)

    def job(
        self, phase: Phase, fix: AppliedPatch, repeats: Iterable[int], *, calls: int = 0
    ) -> Job:
        """The job that runs these repeats of a phase. Without repeats, it only builds."""
        return replace(self._plain_job(phase, fix, repeats), calls=calls, rewound=self.rewound)

    def unpatched_wheel_job(self) -> Job:
        """The job that runs the tests once on a wheel as it was released. It needs no solution."""
        return replace(self._plain_job("base", NO_PATCH, [1]), unpatched_wheel=True)

    def _plain_job(self, phase: Phase, fix: AppliedPatch, repeats: Iterable[int]) -> Job:
        archive = None if self.manifest.snapshot_is_runtime_wheel else self.snapshot.archive
        return Job(
            phase=phase,
            repeats=list(repeats),
            build=self.manifest.runtime.build,
            build_command=self.manifest.runtime.command,
            project=self.project,
            origin=archive.name if archive else "",
            snapshot_is_runtime_wheel=self.manifest.snapshot_is_runtime_wheel,
            base=self.task.base,
            test_patch_files=self.tests,
            changes=fix.changes,
            script=self.task.script,
            test_files=self.test_files,
            protected=fix.protected,
            ignore=self.manifest.tests.ignore,
            timeout=self.manifest.tests.timeout,
            source_paths=self.manifest.tests.source_paths,
            isolation="class" if self.as_recorded else self.manifest.tests.isolation,
            compile_jobs=self.session.jobs,
            tag=self.manifest.runtime.tag,
            commits_since_tag=self.manifest.runtime.commits_since_tag,
        )

    def submit(
        self,
        job: Job,
        environment: Environment | None = None,
        *,
        fresh: bool = False,
        alone: bool = False,
    ) -> Future[JobReport]:
        """Queue a job, by default in the task's own environment."""
        request = JobRequest(
            job, self.snapshot.archive, self.progress, self.task.id, current_cancellation()
        )
        return self.session.submit(
            environment or self.environment, request, fresh=fresh, alone=alone
        )
