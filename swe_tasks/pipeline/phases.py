"""Run a fix's phases side by side, and gather each one's reports."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..harness.job import Phase
from ..harness.protect import is_configuration, pytest_section
from ..harness.records import Report, Run
from ..task.evidence import Note
from ..task.patch import Patch
from .setup import Fix, Setup


@dataclass(frozen=True)
class Trial:
    """What came of one fix."""

    fix: Fix
    reports: dict[Phase, list[Report]]

    @property
    def _all(self) -> list[Report]:
        return [report for reports in self.reports.values() for report in reports]

    def runs(self, phase: Phase) -> list[Run]:
        return [run for report in self.reports.get(phase, []) for run in report.runs]

    @property
    def refusal(self) -> Note | None:
        for code, message in filter(None, (report.refusal for report in self._all)):
            return Note(code=code, message=message)
        return None

    @property
    def selected(self) -> set[str]:
        """The files of the tests that were selected."""
        return {file for report in self._all for run in report.runs for file in run.files}

    @property
    def calls(self) -> int:
        return min((run.commands for run in self.runs("fixed")), default=0)

    @property
    def not_built(self) -> list[str]:
        return sorted({path for report in self._all for path in report.not_built})

    @property
    def unmerged(self) -> list[str]:
        return sorted({path for report in self._all for path in report.unmerged})

    @property
    def not_exercised(self) -> list[str]:
        """Also what was grafted, but never entered by any test."""
        grafted = [item for report in self._all for item in report.grafted.items()]
        idle = {path for path, _ in grafted} - {path for path, ran in grafted if ran}
        return sorted({*self.not_built, *idle})

    @property
    def timings(self) -> dict[str, float]:
        timings = {"build": sum(report.build_seconds for report in self._all)}
        for phase, reports in self.reports.items():
            timings[phase] = sum(report.test_seconds for report in reports)
        return {step: round(seconds, 2) for step, seconds in timings.items()}

    def log(self, phase: Phase) -> str:
        builds = [report.build_log for report in self.reports.get(phase, [])]
        runs = [f"=== repeat {n}\n{run.log}" for n, run in enumerate(self.runs(phase), 1)]
        return "".join([*builds, *runs])

    def protection_warnings(self, setup: Setup, subject: str) -> list[Note]:
        dropped = sorted({*self.fix.dropped, *(path for r in self._all for path in r.dropped)})
        dropped += [
            f"pytest's section of {path}"
            for path, file in self.fix.changes.items()
            if is_configuration(path, setup.task.script)
            and pytest_section(file) != pytest_section(setup.snapshot.get(path))
        ]
        message = f"{subject} changes what is protected, which was left out: {', '.join(dropped)}."
        return [Note(code="protected-files", message=message)] if dropped else []

    def resolves(self, required: list[str]) -> bool:
        runs = self.runs("fixed")
        return not self.refusal and bool(runs) and all(run.resolves(required) for run in runs)


def try_patch(
    setup: Setup,
    patch: Patch,
    phases: Sequence[Phase],
    repeat: int,
    *,
    selected: Collection[str] = (),
    fresh: bool = False,
) -> Trial:
    """Apply and run a solution or a model's patch. `selected` are test files known to be used."""
    fix = setup.apply(patch, selected)
    trial = _run_phases(setup, fix, phases, repeat, fresh=fresh)
    # Only a run shows which files tests/test.sh selects, and those are protected as well.
    while not trial.selected.isdisjoint(fix.changes):
        fix = setup.apply(patch, {*trial.selected, *fix.protected})
        trial = _run_phases(setup, fix, phases, repeat, fresh=fresh)
    return trial


def _run_phases(
    setup: Setup, fix: Fix, phases: Sequence[Phase], repeat: int, *, fresh: bool
) -> Trial:
    """With `fresh`, no sandbox is shared with any other fix."""
    build, repeats = setup.manifest.runtime.build, range(1, repeat + 1)
    reports: dict[Phase, list[Report]] = {phase: [] for phase in phases}
    if build == "graft" and len(phases) * repeat > 1:
        # One job compiles both phases, and the others find its libraries in the cache.
        setup.say("grafting")
        built = setup.submit(setup.job("fixed", fix, []), fresh=fresh).result()
        reports["fixed"].append(built)
        if built.refusal:
            return Trial(fix, reports)
    # A build command runs once for all of a phase's repeats. Otherwise each can have a core.
    batches = [list(repeats)] if build == "command" else [[number] for number in repeats]
    futures = [
        (phase, setup.submit(setup.job(phase, fix, batch), fresh=fresh))
        for phase in phases
        for batch in batches
    ]
    setup.say("testing")
    for phase, future in futures:
        reports[phase].append(future.result())
    return Trial(fix, reports)
