"""Find an imported task's snapshot, in a clone or else in a wheel, and a runtime to go with it."""

import logging
import re
from datetime import date

from swe_tasks.authoring.git.snapshot import open_snapshot, take_snapshot
from swe_tasks.authoring.git.source_paths import find_source_paths
from swe_tasks.authoring.git.tree import Tree
from swe_tasks.authoring.runtime.choose import declared_runtime, wheel_build
from swe_tasks.authoring.runtime.project import Project
from swe_tasks.authoring.runtime.wheel_ranking import nearest_wheels, rank_wheels
from swe_tasks.authoring.writer import write_manifest
from swe_tasks.errors import HunkCountError, PatchError, TaskError
from swe_tasks.harness.contract.paths import translate_path
from swe_tasks.harness.policy.protected_files import is_source
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.profiles import profile_for_repo
from swe_tasks.task.apply import apply_patch, without_protected
from swe_tasks.task.folder import INSTRUCTION, SCRIPT, SOLUTION, TEST_PATCH, Task
from swe_tasks.task.manifest import Manifest, Origin, Runtime
from swe_tasks.task.notes import Note, NoteCode
from swe_tasks.task.patch import Patch
from swe_tasks.task.snapshot import Snapshot
from swe_tasks.text import first_few

from .clone import Clone
from .imports import Needs, needs_of
from .metadata import Facts
from .repaired_tests import find_repaired_tests

logger = logging.getLogger(__name__)

_LACKING_FILES_SHOWN = 3
# How many wheels from before and after the merge are tried as a stand-in. Each is a download.
_EARLIER_WHEELS_TRIED = 3
_LATER_WHEELS_TRIED = 1


class SnapshotSearch:
    """One task's search. `notes` says what came of it, and `source_paths` what is not a test."""

    def __init__(self, task: Task, facts: Facts, session: Session) -> None:
        self.notes: list[Note] = []
        self._task = task
        self._facts = facts
        self._session = session
        self._profile = profile_for_repo(facts.repo)
        self._obstacles: list[str] = []  # a sentence for each place that has no snapshot
        self._unreadable_patches: list[str] = []
        self._tests = self._read_patch(TEST_PATCH)
        self._whole_solution = self._read_patch(SOLUTION)
        self._sections = [*self._tests.sections, *self._whole_solution.sections]
        self._script = _read_text(task, SCRIPT)
        instruction = _read_text(task, INSTRUCTION)
        self.source_paths = find_repaired_tests(
            self._whole_solution, self._tests, self._script, instruction
        )

    def find(self, clone: Clone | None) -> tuple[Origin, Runtime]:
        """The task's origin and runtime. If there is none, the origin says what was in the way."""
        found = self._in_clone_or_wheel(clone) if clone else self._in_wheel()
        if found:
            return found
        if self._facts.base_commit:
            remedy = f"Import it again with --repo, and a clone that has {self._facts.base_commit}."
        else:
            remedy = (
                "The base commit is unknown. Give the documents one `Base commit` of 40 digits, "
                "then import it again from a clone that has it."
            )
        message = " ".join([*self._obstacles, remedy])
        self._note("needs-source", message)
        return Origin(needs_source=message), Runtime()

    @property
    def _solution(self) -> Patch:
        """The part of the solution that takes effect, given the source paths known so far."""
        kept, _ = without_protected(self._whole_solution, self._tests.paths, self.source_paths)
        return kept

    def _in_clone_or_wheel(self, clone: Clone) -> tuple[Origin, Runtime] | None:
        """Take the base commit, or else the clone's stand-in or a wheel, the nearer one first."""
        base = clone.find(self._facts.base_commit)
        if base:
            return self._from_base_commit(clone, base)
        if not clone.stand_in:
            if self._facts.base_commit:
                self._add_obstacle("The clone lacks the base commit.")
            return self._in_wheel()
        if self._wheel_is_nearer(clone.day(clone.stand_in)):
            return self._in_wheel() or self._from_stand_in(clone, clone.stand_in)
        return self._from_stand_in(clone, clone.stand_in) or self._in_wheel()

    def _wheel_is_nearer(self, commit_day: date) -> bool:
        """Whether the likeliest wheel was built nearer to the merge than a commit of that day."""
        merge_day = self._facts.merged
        if not merge_day or not self._profile.releases:
            return False
        wheel_day = self._profile.releases[self._wheels_to_try()[0]]
        return abs(wheel_day - merge_day) < abs(commit_day - merge_day)

    def _from_base_commit(self, clone: Clone, commit: str) -> tuple[Origin, Runtime]:
        """Take the base commit, even if the patches don't apply to it."""
        error = self._apply_error(self._patched_files(clone, commit))
        if error:
            self._note("patch-does-not-apply", f"{error} Or is {commit[:12]} the wrong base?")
        url = clone.url
        if not url and self._facts.repo:
            # The community's repositories are on GitHub. Only a base commit is sure to be there.
            url = f"https://github.com/{self._facts.repo}"
        origin = take_snapshot(self._task, clone.repo, commit, url)
        return origin, self._commit_runtime(origin, clone.day(commit))

    def _from_stand_in(self, clone: Clone, commit: str) -> tuple[Origin, Runtime] | None:
        """Take another commit than the base, if the patches apply to it."""
        error = self._apply_error(self._patched_files(clone, commit))
        if error:
            logger.info("%s: on the stand-in, %s", self._task.id, error)
            self._add_obstacle(f"The patches don't apply to the stand-in {commit[:12]}.")
            return None
        origin = take_snapshot(self._task, clone.repo, commit, clone.url)
        runtime = self._commit_runtime(origin, clone.day(commit), is_stand_in=True)
        return self._as_stand_in(origin, f"commit {commit[:12]}"), runtime

    def _patched_files(self, clone: Clone, commit: str) -> Snapshot:
        """Just the files of `commit` that the patches touch, which is enough to try them."""
        paths: set[str] = set()
        for section in self._sections:
            paths.update(path for path in (section.old, section.new) if path)
        return Snapshot(None, clone.files(commit, sorted(paths)))

    def _commit_runtime(self, origin: Origin, day: date, *, is_stand_in: bool = False) -> Runtime:
        """The runtime for a snapshot that was taken from a commit of that `day`."""
        snapshot = open_snapshot(self._task, origin)
        shown = find_source_paths(Tree.of_snapshot(snapshot), self._whole_solution.paths)
        self.source_paths = shown + [
            path for path in self.source_paths if not is_source(path, shown)
        ]
        if not self._profile.releases:
            project = Project(
                self._session, self._task.id, snapshot, self._tests, self._solution, Runtime()
            )
            return declared_runtime(project, day)
        needs = self._needs(snapshot)
        if not needs.runs_project:
            return Runtime(requires=needs.requires)
        if is_stand_in and self._facts.merged:
            # The tests need the project as it was at the merge, and a stand-in doesn't show that.
            return self._wheel_runtime(self._nearest_wheel(self._facts.merged))
        runner = self._session.runner
        ranked = rank_wheels(self._profile, day, snapshot, self._build(), runner, self._progress)
        return self._wheel_runtime(ranked[0].release)

    def _nearest_wheel(self, day: date) -> str:
        """The wheel that was built nearest to `day`, of those that can take the task's build."""
        unfit = self._profile.cannot_graft if self._build() == "graft" else ()
        return next(wheel for wheel in nearest_wheels(self._profile, day) if wheel not in unfit)

    def _in_wheel(self) -> tuple[Origin, Runtime] | None:
        """Take the first wheel that the patches apply to, and that lacks the fix."""
        if not self._profile.releases:
            self._add_obstacle("No wheel is known for its repository.")
            return None
        if self._unreadable_patches:
            name = self._unreadable_patches[0]
            self._add_obstacle(f"No wheel can be tried until {name} can be read.")
            return None
        needs = self._needs(Snapshot(None, {}))
        lacking = list(dict.fromkeys(self._paths_outside_wheels() + needs.absent))
        if lacking:
            self._add_obstacle(f"No wheel can supply {first_few(lacking, _LACKING_FILES_SHOWN)}.")
            return None
        wheels = self._wheels_to_try()
        for wheel in wheels:
            snapshot = self._wheel_snapshot(wheel)
            error = self._apply_error(snapshot)
            if error:
                logger.info("%s: on %s, %s", self._task.id, wheel, error)
            elif self._holds_fix(snapshot):
                logger.info("%s: %s holds the fix", self._task.id, wheel)
            else:
                origin = self._as_stand_in(Origin(wheel=wheel), wheel)
                if not needs.runs_project:
                    return origin, Runtime(requires=needs.requires)
                return origin, self._wheel_runtime(wheel)
        self._add_obstacle(f"The patches fit no wheel that lacks the fix, of {', '.join(wheels)}.")
        return None

    def _paths_outside_wheels(self) -> list[str]:
        """The patched files that a wheel leaves out, or has only in compiled form."""
        project = self._profile.project
        paths = []
        for section in self._sections:
            is_left_out = section.old and not translate_path(section.old, project.layout)
            if is_left_out or re.search(project.compiled, section.path):
                paths.append(section.path)
        return paths

    def _wheels_to_try(self) -> list[str]:
        """The wheels near the merge. Those from before it lead, as they can't have the fix."""
        merge_day = self._facts.merged
        if not merge_day:
            return nearest_wheels(self._profile, date.max)
        release_days = self._profile.releases
        wheels = nearest_wheels(self._profile, merge_day)
        earlier = [wheel for wheel in wheels if release_days[wheel] <= merge_day]
        later = [wheel for wheel in wheels if release_days[wheel] > merge_day]
        return earlier[:_EARLIER_WHEELS_TRIED] + later[:_LATER_WHEELS_TRIED]

    def _wheel_snapshot(self, wheel: str) -> Snapshot:
        """A wheel's files as a snapshot. It leaves a provisional task.toml, and may download."""
        origin = Origin(wheel=wheel)
        write_manifest(self._task, Manifest(schema_version=1, repo="", title="", snapshot=origin))
        return PreparedTask(self._task, self._session).snapshot

    def _wheel_runtime(self, wheel: str) -> Runtime:
        """The runtime on `wheel`. All tasks on it get the same packages, and so one environment."""
        return Runtime(build=self._build(), wheel=wheel, requires=self._profile.test_requirements)

    def _build(self) -> str:
        return wheel_build(self._profile, self._solution.paths)

    def _needs(self, snapshot: Snapshot) -> Needs:
        return needs_of(self._tests, self._script, snapshot, self._profile)

    def _apply_error(self, snapshot: Snapshot) -> PatchError | None:
        """Why one of the patches does not apply to `snapshot`, or None if both do."""
        try:
            apply_patch(self._tests, snapshot)
            apply_patch(self._solution, snapshot)
        except PatchError as error:
            return error
        return None

    def _holds_fix(self, snapshot: Snapshot) -> bool:
        """Whether the solution only adds lines, and `snapshot` has them all already.

        Such a solution may apply a second time, so that it applies proves nothing.
        """
        if not self._solution.sections:
            return False
        for section in self._solution.sections:
            file = snapshot.get(section.path)
            for hunk in section.hunks:
                if not file or hunk.marked(b"-"):
                    return False
                added_lines = b"".join(hunk.marked(b"+"))
                if added_lines not in file.data:
                    return False
        return True

    def _read_patch(self, name: str) -> Patch:
        """One of the task's patches. One that can't be read gets a note, and counts as empty."""
        try:
            return self._task.patch(name)
        except HunkCountError as error:
            self._note("malformed-patch", f"{error} Or import it with --recount.")
        except PatchError as error:
            self._note("malformed-patch", str(error))
        except TaskError as error:
            self._note("unreadable", str(error))
        self._unreadable_patches.append(name)
        return Patch(name, [])

    def _as_stand_in(self, origin: Origin, name: str) -> Origin:
        """`origin`, marked and noted as a stand-in for the base commit."""
        self._note("stand-in", f"The snapshot is {name}, in place of the base commit.")
        return origin.model_copy(update={"stand_in": True})

    def _progress(self, text: str) -> None:
        self._session.progress(self._task.id, text)

    def _add_obstacle(self, sentence: str) -> None:
        logger.info("%s: %s", self._task.id, sentence)
        self._obstacles.append(sentence)

    def _note(self, code: NoteCode, message: str) -> None:
        self.notes.append(Note(code=code, message=message))


def _read_text(task: Task, name: str) -> str:
    """The text of one of the task's files, which is empty if it is missing or unreadable."""
    try:
        return task.text(name)
    except TaskError:
        return ""  # `lint` names the fault
