"""`verify --strength`: the tests must notice half a fix, and tell wrong fixes from right."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from swe_tasks.errors import PatchError
from swe_tasks.harness.contract.job import PatchLimits
from swe_tasks.pipeline.execution.patch_run import PatchRun, run_patch
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.task.apply import without_protected
from swe_tasks.task.folder import RIGHT_FIXES, SOLUTION, WRONG_FIXES
from swe_tasks.task.patch import Hunk, Patch, Section
from swe_tasks.verdict.grades import status_for
from swe_tasks.verdict.hunks import why_harmless
from swe_tasks.verdict.models import Check, TaskResult, with_fields
from swe_tasks.verdict.mutants import Mutant, choose_mutants
from swe_tasks.verdict.strength import with_strength_checks


def check_strength(prepared: PreparedTask, solved: PatchRun, result: TaskResult) -> TaskResult:
    """The valid result with a check for each hunk of the solution, mutant and other fix."""
    prepared.progress("checking the tests' strength")
    checker = _Checker(prepared, solved, result)
    hunks = _without_each_hunk(checker.solution)
    wrong_fixes = prepared.task.other_fixes(WRONG_FIXES)
    right_fixes = prepared.task.other_fixes(RIGHT_FIXES)
    work = [partial(checker.check_hunk, section, hunk, rest) for section, hunk, rest in hunks]
    work += [partial(checker.check_other_fix, name, is_right=False) for name in wrong_fixes]
    work += [partial(checker.check_other_fix, name, is_right=True) for name in right_fixes]
    with ThreadPoolExecutor(prepared.session.jobs) as pool:
        checks = pool.map(lambda check: check(), work)
        mutants = list(pool.map(checker.check_mutant, checker.mutants()))
    return with_fields(with_strength_checks(result, list(checks)), mutants=mutants)


def _without_each_hunk(patch: Patch) -> Iterator[tuple[Section, Hunk | None, Patch]]:
    """Each hunk with its section, and the patch without that hunk.

    A section that adds, deletes or only moves a file is taken out as a whole.
    """
    for index, section in enumerate(patch.sections):
        before, after = patch.sections[:index], patch.sections[index + 1 :]
        if section.hunks and section.old and section.new:
            for place, hunk in enumerate(section.hunks):
                rest = [*before, _without_hunk(section, place), *after]
                yield section, hunk, replace(patch, sections=rest)
        else:
            first_hunk = section.hunks[0] if section.hunks else None
            yield section, first_hunk, replace(patch, sections=[*before, *after])


def _without_hunk(section: Section, place: int) -> Section:
    """The section without one hunk, and with the later hunks' line numbers corrected."""
    hunk = section.hunks[place]
    growth = len(hunk.side(b"+")) - len(hunk.side(b"-"))
    hunks = section.hunks[:place]
    for later in section.hunks[place + 1 :]:
        hunks.append(replace(later, new_start=later.new_start - growth))
    return replace(section, hunks=hunks)


class _Checker:
    """Runs variants of a valid task's solution, each as a model's patch would be graded."""

    def __init__(self, prepared: PreparedTask, solved: PatchRun, result: TaskResult) -> None:
        self._prepared = prepared
        self._solved = solved
        self._result = result
        self._protected = {*solved.fix.protected, *solved.selected}
        self.solution, _ = without_protected(
            prepared.task.solution, self._protected, prepared.manifest.tests.source_paths
        )

    def check_hunk(self, section: Section, hunk: Hunk | None, rest: Patch) -> Check:
        """Check that the tests reject the `rest` of the solution, or that the hunk can't matter."""
        line = hunk.line if hunk else section.line
        check = partial(Check, kind="hunk", name=f"{SOLUTION}:{line} ({section.path})")
        if section.path in self._solved.not_built:
            return check(holds=True, detail="can't matter here: the file is not exercised")
        try:
            patch_run = self._run(rest)
        except PatchError:
            return check(holds=True, detail="the rest of the solution does not apply without it")
        if rejection := self._rejection_reason(patch_run):
            return check(holds=True, detail=f"without it, {rejection}")
        if harmless := self._harmless_reason(section, hunk, patch_run):
            return check(holds=True, detail=f"can't matter: {harmless}")
        return check(
            holds=False,
            detail="no test notices the loss of this hunk. Add a test, drop the hunk, or declare "
            "it under [[strength.unobservable]]",
        )

    def mutants(self) -> list[Mutant]:
        """Wrong fixes made from those of the solution's files that the tests have run."""
        changes = self._solved.fix.changes
        idle = self._solved.not_exercised
        files = {path: file.data for path, file in changes.items() if file and path not in idle}
        return choose_mutants(self.solution, files)

    def check_mutant(self, mutant: Mutant) -> Check:
        """Check that the tests reject a mutant, or that the task declares it to be right."""
        name = f"{SOLUTION}:{mutant.line} ({mutant.path}) with `{mutant.text}`"
        check = partial(Check, kind="mutant", name=name)
        for declared in self._prepared.manifest.strength.equivalent:
            if (declared.file, declared.line.strip()) == (mutant.path, mutant.text):
                return check(holds=True, detail=f"as right as the solution: {declared.reason}")
        if rejection := self._rejection_reason(self._run(mutant.patch)):
            return check(holds=True, detail=f"rejected, as {rejection}")
        return check(
            holds=False,
            detail="the tests accept this change. Add a test, or declare the line under "
            "[[strength.equivalent]]",
        )

    def check_other_fix(self, name: str, *, is_right: bool) -> Check:
        """Check that the tests accept a right fix, or reject a wrong one."""
        check = partial(Check, kind="right-fix" if is_right else "wrong-fix", name=name)
        patch_run = self._run(self._prepared.task.patch(name))
        if patch_run.failure or not patch_run.fix.changes:
            why = patch_run.failure.message if patch_run.failure else "it changes nothing"
            return check(holds=False, detail=f"it never reaches the tests, so mend it: {why}")
        if rejection := self._rejection_reason(patch_run):
            return check(holds=not is_right, detail=f"rejected, as {rejection}")
        return check(holds=is_right, detail="accepted by the tests")

    def _run(self, patch: Patch) -> PatchRun:
        return run_patch(
            self._prepared,
            patch,
            ["fixed"],
            1,
            selected=self._protected,
            calls=self._result.calls,
            limits=PatchLimits(stop_at="failure"),
        )

    def _rejection_reason(self, patch_run: PatchRun) -> str | None:
        """Why the patch would not be graded as resolved, or None if it would."""
        required = self._result.required
        if status_for(patch_run.grade_findings(required)) == "resolved":
            return None
        if patch_run.failure:
            return "the build fails"
        misses = patch_run.runs("fixed")[0].misses_worth_naming(required)
        if not misses:
            return "a canary passed, or the script failed"
        return f"{misses[0]} did not pass"

    def _harmless_reason(self, section: Section, hunk: Hunk | None, rest: PatchRun) -> str | None:
        """Why no test could notice the loss of the hunk, as the task declares or the code shows."""
        changed_lines = b"".join([*hunk.marked(b"+"), *hunk.marked(b"-")]) if hunk else b""
        for declared in self._prepared.manifest.strength.unobservable:
            if declared.file == section.path and declared.contains.encode() in changed_lines:
                return declared.reason
        without = self._content_in(rest, section.path)
        whole = self._content_in(self._solved, section.path)
        return why_harmless(section.path, without, whole)

    def _content_in(self, patch_run: PatchRun, path: str) -> bytes:
        """A file's content with the run's patch applied. That of an absent file is empty."""
        file = patch_run.fix.changes.get(path, self._prepared.snapshot.get(path))
        return file.data if file else b""
