"""Run a patch's phases side by side, and gather their reports."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.job import PatchLimits, Phase
from swe_tasks.harness.contract.report import JobReport, RepeatResult
from swe_tasks.harness.policy.protected_files import is_configuration, pytest_section
from swe_tasks.task.notes import Note
from swe_tasks.task.patch import Patch
from swe_tasks.verdict.grades import GradeFindings

from .prepared_task import AppliedPatch, PreparedTask
from .second_try import StartedJob, port_in_use

NO_LIMITS = PatchLimits()

_MIN_SHORT_TIMEOUT = 5  # seconds
_SHORT_TIMEOUT_MARGIN = 10  # times the slowest test of the fixed phase


@dataclass(frozen=True)
class PatchRun:
    """The reports of all the jobs that have run one patch."""

    fix: AppliedPatch
    reports: dict[Phase, list[JobReport]]

    def runs(self, phase: Phase) -> list[RepeatResult]:
        """The repeats of a phase."""
        return [run for report in self.reports.get(phase, []) for run in report.runs]

    @property
    def failure(self) -> Note | None:
        """Why the first job that failed could not go on, if one did."""
        for report in self._all_reports:
            if report.failure:
                code, message = report.failure
                return Note(code=code, message=message)
        return None

    @property
    def ran_out_of_time(self) -> bool:
        """Whether it was stopped at the limit on its time."""
        return any(report.ran_out_of_time for report in self._all_reports)

    def check_machine(self) -> None:
        """Raise `MachineError` if the machine has kept the tests from showing what they would."""
        for report in self._all_reports:
            if report.failure and report.met_a_limit:
                raise MachineError(report.failure[1])
        for run in self.runs("fixed"):
            test = port_in_use(run)
            if test and run.used_shared_network:
                raise MachineError(
                    f"{test} needs a port that is in use on this machine",
                    "Free it, or use --runner docker.",
                )

    @property
    def selected(self) -> set[str]:
        """The files of the tests that were selected."""
        files = set()
        for report in self._all_reports:
            for run in report.runs:
                files.update(run.files)
        return files

    @property
    def calls(self) -> int:
        """How often tests/test.sh has handed over tests in every repeat of the fixed phase."""
        return min((run.calls for run in self.runs("fixed")), default=0)

    @property
    def not_built(self) -> list[str]:
        """The changed files that the task's build can't run."""
        return sorted({path for report in self._all_reports for path in report.not_built})

    @property
    def unmerged(self) -> list[str]:
        """The changed files that ran whole, as their change does not merge into the wheel."""
        return sorted({path for report in self._all_reports for path in report.unmerged})

    @property
    def not_exercised(self) -> list[str]:
        """The changed files that were not built, or were grafted but never entered by a test."""
        grafted = set()
        entered = set()
        for report in self._all_reports:
            for path, has_run in report.grafted.items():
                grafted.add(path)
                if has_run:
                    entered.add(path)
        return sorted({*self.not_built, *(grafted - entered)})

    @property
    def timings(self) -> dict[str, float]:
        """The seconds spent on building, and on the tests of each phase."""
        timings = {"build": sum(report.build_seconds for report in self._all_reports)}
        for phase, reports in self.reports.items():
            timings[phase] = sum(report.test_seconds for report in reports)
        return {step: round(seconds, 2) for step, seconds in timings.items()}

    @property
    def longest_test(self) -> float:
        """The seconds that the slowest test has taken, without those that crashed or hung."""
        runs = [*self.runs("base"), *self.runs("fixed")]
        return round(max((run.longest_test for run in runs), default=0), 2)

    def log(self, phase: Phase) -> str:
        """The output of a phase's builds, and then that of each repeat."""
        builds = [report.build_log for report in self.reports.get(phase, [])]
        runs = [f"=== repeat {n}\n{run.log}" for n, run in enumerate(self.runs(phase), 1)]
        return "".join([*builds, *runs])

    def protection_warnings(self, prepared: PreparedTask, subject: str) -> list[Note]:
        """A warning if part of the patch was left out. `subject` is what it calls the patch."""
        paths = set(self.fix.dropped)
        for report in self._all_reports:
            paths.update(report.dropped)
        dropped = sorted(paths)
        for path, file in self.fix.changes.items():
            if not is_configuration(path, prepared.task.script):
                continue
            if pytest_section(file) != pytest_section(prepared.snapshot.get(path)):
                dropped.append(f"pytest's section of {path}")
        if not dropped:
            return []
        message = f"{subject} changes what is protected, which was left out: {', '.join(dropped)}."
        return [Note(code="protected-files", message=message)]

    def grade_findings(self, required: list[str]) -> GradeFindings:
        """What this run shows of a patch that must pass the `required` tests."""
        return GradeFindings(
            job_failure=self.failure,
            runs=self.runs("fixed"),
            required=required,
            not_built=self.not_built,
            ran_out_of_time=self.ran_out_of_time,
        )

    @property
    def _all_reports(self) -> list[JobReport]:
        return [report for reports in self.reports.values() for report in reports]


def run_patch(
    prepared: PreparedTask,
    patch: Patch,
    phases: Sequence[Phase],
    repeat: int,
    *,
    selected: Collection[str] = (),
    calls: int = 0,
    fresh: bool = False,
    limits: PatchLimits = NO_LIMITS,
) -> PatchRun:
    """Apply and run a solution or a model's patch.

    `selected` and `calls` come from the run of the solution, if there has been one: the files of
    its tests, and how often tests/test.sh handed over tests. With `fresh`, each job gets a sandbox
    of its own.
    """
    fix = prepared.apply(patch, selected)
    run = partial(_run_phases, prepared, phases, repeat, calls=calls, fresh=fresh, limits=limits)
    patch_run = run(fix)
    # Only a run shows which files tests/test.sh selects, and those are protected too. If the patch
    # has edited one, run again without that edit.
    while not patch_run.selected.isdisjoint(fix.changes):
        fix = prepared.apply(patch, {*patch_run.selected, *fix.protected})
        patch_run = run(fix)
    return patch_run


def _run_phases(
    prepared: PreparedTask,
    phases: Sequence[Phase],
    repeat: int,
    fix: AppliedPatch,
    *,
    calls: int,
    fresh: bool,
    limits: PatchLimits,
) -> PatchRun:
    """Submit the jobs of all repeats of the phases, and wait for them."""
    traits = prepared.manifest.traits
    reports: dict[Phase, list[JobReport]] = {phase: [] for phase in phases}
    may_widen = False
    if traits.prebuilds and len(phases) * repeat > 1:
        # One job compiles both phases, and the others find its libraries in the cache.
        prepared.progress("building")
        job = prepared.job("fixed", fix, [], calls=calls)
        built = StartedJob(prepared, job, fresh=fresh).report()
        reports["fixed"].append(built)
        if built.failure:
            return PatchRun(fix, reports)
        may_widen = built.may_widen

    # Each repeat is a job that can have a core of its own, unless that would repeat the build.
    numbers = list(range(1, repeat + 1))
    batches = [numbers] if traits.once_per_phase else [[number] for number in numbers]
    # Where one phase fills the cores, the base loses nothing by waiting to learn the tests' times.
    fills_cores = len(batches) >= prepared.session.jobs
    is_graft = traits.prebuilds and traits.overlays_wheel  # its base finds what to compile
    base_waits = fills_cores and "fixed" in phases and not is_graft
    started: dict[Phase, list[StartedJob]] = {}

    def start(phase: Phase) -> None:
        started[phase] = []
        for batch in batches:
            job = replace(prepared.job(phase, fix, batch, calls=calls), limits=limits)
            if phase == "base":
                short_timeout = _short_timeout(reports.get("fixed", []))
                job = replace(job, short_timeout=short_timeout, starts_short=base_waits)
            started[phase].append(StartedJob(prepared, job, fresh=fresh))
            if may_widen and phase == phases[0] and batch == batches[0]:
                started[phase][0].wait()  # it finds what else must be compiled, for all to share

    for phase in phases:
        if not (phase == "base" and base_waits):
            start(phase)
    prepared.progress("testing")
    for started_job in started.get("fixed", []):
        reports["fixed"].append(started_job.report(earlier=reports["fixed"]))
    if "base" in phases and base_waits:
        start("base")
    short_timeout = _short_timeout(reports.get("fixed", []))
    for started_job in started.get("base", []):
        reports["base"].append(started_job.report(reports["base"], short_timeout))
    return PatchRun(fix, reports)


def _short_timeout(fixed: list[JobReport]) -> float:
    """The seconds after which a test on the base is taken to hang, given the fixed phase so far."""
    longest = max((run.longest_test for report in fixed for run in report.runs), default=0)
    return max(_MIN_SHORT_TIMEOUT, math.ceil(_SHORT_TIMEOUT_MARGIN * longest))
