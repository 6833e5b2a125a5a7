"""`verify --strength`: the tests must notice half a fix, and tell wrong fixes from right."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from ..errors import PatchError
from ..task.apply import without_protected
from ..task.evidence import Note
from ..task.folder import RIGHT_FIXES, SOLUTION, WRONG_FIXES
from ..task.patch import Hunk, Patch, Section
from ..verdict.hunks import why_harmless
from ..verdict.models import Check, TaskResult
from .phases import Trial, try_patch
from .setup import Setup

_CODES = {
    "hunk": "untested-hunk",
    "wrong-fix": "wrong-fix-accepted",
    "right-fix": "right-fix-rejected",
}


def check_strength(setup: Setup, solved: Trial, result: TaskResult) -> TaskResult:
    setup.say("checking the tests' strength")
    setup.calls = result.calls
    checker, task = _Checker(setup, solved, result.required), setup.task
    work = [partial(checker.hunk, *variant) for variant in _without_each_hunk(checker.solution)]
    work += [
        partial(checker.other_fix, name, right=False) for name in task.other_fixes(WRONG_FIXES)
    ]
    work += [partial(checker.other_fix, name, right=True) for name in task.other_fixes(RIGHT_FIXES)]
    with ThreadPoolExecutor(setup.session.jobs) as pool:
        checks = list(pool.map(lambda check: check(), work))
    notes = [
        Note(code=_CODES[c.kind], message=f"{c.name}: {c.detail}.") for c in checks if not c.holds
    ]
    # A gap leaves the task valid. A claim of the task's own that is false does not.
    gaps = [note for note in notes if note.code == _CODES["hunk"]]
    return result.amended(reasons=[n for n in notes if n not in gaps], warnings=gaps, checks=checks)


def _without_each_hunk(patch: Patch) -> Iterator[tuple[Section, Hunk | None, Patch]]:
    """A section that adds, deletes or only moves a file goes as a whole."""
    for index, section in enumerate(patch.sections):
        before, after = patch.sections[:index], patch.sections[index + 1 :]
        if not (section.hunks and section.old and section.new):
            yield section, next(iter(section.hunks), None), replace(patch, sections=before + after)
            continue
        for place, hunk in enumerate(section.hunks):
            shift = len(hunk.side(b"+")) - len(hunk.side(b"-"))
            later = [replace(h, new_start=h.new_start - shift) for h in section.hunks[place + 1 :]]
            rest = replace(section, hunks=section.hunks[:place] + later)
            yield section, hunk, replace(patch, sections=[*before, rest, *after])


class _Checker:
    def __init__(self, setup: Setup, solved: Trial, required: list[str]) -> None:
        self._setup = setup
        self._solved = solved
        self._required = required
        self._protected = {*solved.fix.protected, *solved.selected}
        self.solution = without_protected(setup.task.solution, self._protected)[0]

    def hunk(self, section: Section, hunk: Hunk | None, rest: Patch) -> Check:
        name = f"{SOLUTION}:{(hunk or section).line} ({section.path})"
        check = partial(Check, kind="hunk", name=name)
        if section.path in self._solved.not_built:
            return check(holds=True, detail="can't matter here: the file is not exercised")
        try:
            trial = self._try(rest)
        except PatchError:
            return check(holds=True, detail="the rest of the solution does not apply without it")
        if objection := self._objection(trial):
            return check(holds=True, detail=f"without it, {objection}")
        if excuse := self._excuse(section, hunk, trial):
            return check(holds=True, detail=f"can't matter: {excuse}")
        return check(
            holds=False,
            detail="no test notices the loss of this hunk. Add a test, drop the hunk, or declare "
            "it under [[strength.unobservable]]",
        )

    def other_fix(self, name: str, *, right: bool) -> Check:
        check = partial(Check, kind="right-fix" if right else "wrong-fix", name=name)
        trial = self._try(self._setup.task.patch(name))
        if trial.refusal or not trial.fix.changes:
            why = trial.refusal.message if trial.refusal else "it changes nothing"
            return check(holds=False, detail=f"it never reaches the tests, so mend it: {why}")
        objection = self._objection(trial)
        detail = f"rejected, as {objection}" if objection else "accepted by the tests"
        return check(holds=right != bool(objection), detail=detail)

    def _try(self, patch: Patch) -> Trial:
        return try_patch(self._setup, patch, ["fixed"], 1, selected=self._protected)

    def _objection(self, trial: Trial) -> str | None:
        if trial.resolves(self._required):
            return None
        if trial.refusal:
            return "the build fails"
        misses = trial.runs("fixed")[0].misses(self._required) or ["a canary"]
        return f"{misses[0]}{f' and {len(misses) - 1} more' * (len(misses) > 1)} did not pass"

    def _excuse(self, section: Section, hunk: Hunk | None, trial: Trial) -> str | None:
        changed = b"".join([*hunk.marked(b"+"), *hunk.marked(b"-")]) if hunk else b""
        for declared in self._setup.manifest.strength.unobservable:
            if declared.file == section.path and declared.contains.encode() in changed:
                return declared.reason
        original = self._setup.snapshot.get(section.path)
        sides = (fix.changes.get(section.path, original) for fix in (trial.fix, self._solved.fix))
        return why_harmless(section.path, *(file.data if file else b"" for file in sides))
