"""Find an imported task's snapshot, in a clone or else in a wheel, and a runtime to go with it."""

import contextlib
import re
from datetime import date

from packaging.requirements import Requirement

from ..errors import PatchError, TaskError, UsageError
from ..harness.job import File, Files
from ..harness.sources import translate
from ..pipeline.session import Session
from ..pipeline.setup import Setup
from ..profiles import profile_for_repo
from ..task.apply import apply_patch, without_protected
from ..task.evidence import Note
from ..task.folder import SOLUTION, TEST_PATCH, Task
from ..task.manifest import Manifest, Origin, Runtime
from ..task.origins import commit_archive
from ..task.patch import Patch
from ..task.snapshot import Snapshot
from .community import Facts
from .history import History
from .needs import Needs, needs_of
from .new_task import take_snapshot, write_manifest
from .runtime import nearest_wheels, project_runtime, wheel_build

_SHOWN = 3  # of the files that a wheel lacks


class Clone:
    def __init__(self, history: History, stand_in: str | None) -> None:
        self.repo, self.url, self._history = history.repo, history.url, history
        # The commit for tasks whose own base is not in the clone.
        self.stand_in = history.resolve(stand_in) if stand_in else None

    def commit(self, revision: str) -> str | None:
        with contextlib.suppress(UsageError):
            return self._history.resolve(revision)
        return None

    def files(self, commit: str, paths: list[str]) -> Files:
        files: Files = {}
        for path in paths:
            with contextlib.suppress(KeyError):
                blob = self.repo.commit(commit).tree / path
                files[path] = File.of(blob.data_stream.read(), blob.mode)
        return files


class SourceSearch:
    """One task's search. `notes` says what came of it."""

    def __init__(self, task: Task, facts: Facts, session: Session) -> None:
        self.notes: list[Note] = []
        self._task, self._facts, self._session = task, facts, session
        self._profile = profile_for_repo(facts.repo)
        self._broken: list[str] = []
        self._tests = self._read(TEST_PATCH)
        solution = self._read(SOLUTION)
        self._sections = [*self._tests.sections, *solution.sections]
        self._solution, _ = without_protected(solution, self._tests.paths)
        self._script = ""
        with contextlib.suppress(TaskError):  # lint names it
            self._script = task.script or ""

    def find(self, clone: Clone | None) -> tuple[Origin, Runtime]:
        obstacles: list[str] = []
        found = (clone and self._in_clone(clone, obstacles)) or self._in_wheel(obstacles)
        if found:
            return found
        obstacles.append(
            f"Import it again with --repo, and a clone that has {self._facts.base_commit}."
            if self._facts.base_commit
            else "The base commit is unknown. Give the documents one `Base commit` of 40 digits, "
            "then import it again from a clone that has it."
        )
        self._note("needs-source", " ".join(obstacles))
        return Origin(needs_source=" ".join(obstacles)), Runtime()

    def _in_clone(self, clone: Clone, obstacles: list[str]) -> tuple[Origin, Runtime] | None:
        base = self._facts.base_commit and clone.commit(self._facts.base_commit)
        if not (commit := base or clone.stand_in):
            if self._facts.base_commit:
                obstacles.append("The clone lacks the base commit.")
            return None
        patched = {path for s in self._sections for path in (s.old, s.new) if path}
        misfit = self._misfit(Snapshot(None, clone.files(commit, sorted(patched))))
        if misfit and not base:
            obstacles.append(f"The patches don't apply to the stand-in {commit[:12]}.")
            return None
        if misfit:
            self._note("patch-does-not-apply", f"{misfit} Or is {commit[:12]} the wrong base?")
        # The community's repositories are on GitHub, but only a base commit is sure to be there.
        upstream = f"https://github.com/{self._facts.repo}" if base and self._facts.repo else None
        origin = take_snapshot(self._task, clone.repo, commit, clone.url or upstream)
        snapshot = Snapshot(commit_archive(commit) if origin.commit else None, self._task.base)
        if not base:
            origin = self._as_stand_in(origin, f"commit {commit[:12]}")
        if not self._profile.releases:
            return origin, project_runtime(snapshot, self._tests, self._solution)
        day = self._facts.merged or clone.repo.commit(commit).committed_datetime.date()
        return origin, self._runtime(self._needs(snapshot), nearest_wheels(self._profile, day)[0])

    def _in_wheel(self, obstacles: list[str]) -> tuple[Origin, Runtime] | None:
        if not self._profile.releases:
            obstacles.append("No wheel is known for its repository.")
            return None
        if self._broken:
            obstacles.append(f"No wheel can be tried until {self._broken[0]} can be read.")
            return None
        needs, recipe = self._needs(Snapshot(None, {})), self._profile.recipe
        lacking = [
            section.path
            for section in self._sections
            if (section.old and not translate(section.old, recipe.layout))
            or re.search(recipe.compiled, section.path)
        ]
        if lacking := list(dict.fromkeys(lacking + needs.absent)):
            more = f" and {len(lacking) - _SHOWN} more" * (len(lacking) > _SHOWN)
            obstacles.append(f"No wheel can supply {', '.join(lacking[:_SHOWN])}{more}.")
            return None
        day, built = self._facts.merged or date.max, self._profile.releases
        # A wheel from before the merge can't have the fix.
        for wheel in sorted(nearest_wheels(self._profile, day), key=lambda w: built[w] > day):
            snapshot = self._wheel_snapshot(wheel)
            if not self._misfit(snapshot) and not self._holds_fix(snapshot):
                return self._as_stand_in(Origin(wheel=wheel), wheel), self._runtime(needs, wheel)
        obstacles.append("The patches fit no wheel that lacks the fix.")
        return None

    def _wheel_snapshot(self, wheel: str) -> Snapshot:
        origin = Origin(wheel=wheel)
        write_manifest(self._task, Manifest(schema_version=1, repo="", title="", snapshot=origin))
        return Setup(self._task, self._session).snapshot

    def _runtime(self, needs: Needs, wheel: str) -> Runtime:
        if not needs.runs_project:
            return Runtime(requires=needs.requires)
        brought = {Requirement(text).name for text in self._profile.requires}
        requires = [name for name in needs.requires if name not in brought]
        build = wheel_build(self._profile, self._solution.paths)
        return Runtime(build=build, wheel=wheel, requires=requires)

    def _needs(self, snapshot: Snapshot) -> Needs:
        return needs_of(self._tests, self._script, snapshot, self._profile)

    def _misfit(self, snapshot: Snapshot) -> PatchError | None:
        try:
            for patch in (self._tests, self._solution):
                apply_patch(patch, snapshot)
        except PatchError as error:
            return error
        return None

    def _holds_fix(self, snapshot: Snapshot) -> bool:
        """A solution that only adds lines may apply a second time."""
        for section in self._solution.sections:
            file = snapshot.get(section.path)
            for hunk in section.hunks:
                if hunk.marked(b"-") or not file or b"".join(hunk.marked(b"+")) not in file.data:
                    return False
        return bool(self._solution.sections)

    def _read(self, name: str) -> Patch:
        try:
            return self._task.patch(name)
        except TaskError as error:
            self._broken.append(name)
            offer = " Or import it with --recount." * ("the hunk header counts" in str(error))
            code = "malformed-patch" if isinstance(error, PatchError) else "unreadable"
            self._note(code, f"{error}{offer}")
            return Patch(name, [])

    def _as_stand_in(self, origin: Origin, name: str) -> Origin:
        self._note("stand-in", f"The snapshot is {name}, in place of the base commit.")
        return origin.model_copy(update={"stand_in": True})

    def _note(self, code: str, message: str) -> None:
        self.notes.append(Note(code=code, message=message))
