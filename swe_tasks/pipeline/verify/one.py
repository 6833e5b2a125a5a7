"""Verify one task: run both phases, have them judged, and keep the result."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from swe_tasks import cache
from swe_tasks.errors import TaskError, UsageError
from swe_tasks.pipeline import result_cache
from swe_tasks.pipeline.error_notes import note_from_error
from swe_tasks.pipeline.execution.locks import check_lock
from swe_tasks.pipeline.execution.patch_run import PatchRun, run_patch
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.folder import INSTRUCTION, SCRIPT, SOLUTION, TEST_PATCH, Task
from swe_tasks.task.notes import Note
from swe_tasks.verdict.controls import without_controls
from swe_tasks.verdict.judge import judge_failure, judge_runs
from swe_tasks.verdict.models import TaskResult, with_fields
from swe_tasks.verdict.rules import RunLimitations, verdict_for

from .controls import check_controls, check_wheel_lacks_fix, start_unpatched_wheel_run
from .record import write_evidence, write_lock
from .strength import check_strength


@dataclass(frozen=True)
class VerifyOptions:
    """The options of `verify`. One that shapes the result belongs in `result_cache.VerdictKey`."""

    repeat: int = 2
    use_cache: bool = True
    record: bool = False
    controls: bool = False
    strength: bool = False

    def __post_init__(self) -> None:
        if self.repeat < 1:
            raise UsageError(f"repeat must be at least 1, not {self.repeat}.")


def verify_task(task: Task, session: Session, options: VerifyOptions) -> TaskResult:
    """Verify a task. This never raises: whatever goes wrong becomes the result."""
    started = time.monotonic()
    try:
        result = _verify_and_record(task, session, options)
    except Exception as error:
        result = result_from_error(task, error)
    seconds = round(time.monotonic() - started, 2)
    return with_fields(result, runner=session.runner.name, seconds=seconds)


def result_from_error(task: Task, error: Exception) -> TaskResult:
    """The result for a task that could not be run."""
    try:
        title = task.manifest.title
        build = task.manifest.runtime.build
    except (TaskError, OSError):
        title = ""
        build = "plain"
    reasons = [note_from_error(error)]
    return TaskResult(
        id=task.id, title=title, build=build, verdict=verdict_for(reasons), reasons=reasons
    )


def _verify_and_record(task: Task, session: Session, options: VerifyOptions) -> TaskResult:
    try:
        if options.record:
            write_lock(task, session)
        result = _verify_unless_cached(PreparedTask(task, session), options)
    except TaskError as error:  # the task's own fault is recorded too, unlike the machine's
        result = result_from_error(task, error)
    if options.record:
        write_evidence(task, result)
    return result


def _verify_unless_cached(prepared: PreparedTask, options: VerifyOptions) -> TaskResult:
    _check_files(prepared.task)  # before the key, which may need a download
    key = result_cache.verdict_key(
        prepared, repeat=options.repeat, controls=options.controls, strength=options.strength
    )
    result = result_cache.read(key, TaskResult) if options.use_cache else None
    if result is None:
        result = _verify(prepared, options, result_cache.logs_folder(key))
        result_cache.write(key, result)
    return result


def _check_files(task: Task) -> None:
    """Raise `TaskError` if a file that every task needs is missing or malformed."""
    task.text(INSTRUCTION)
    task.patch(TEST_PATCH)
    task.patch(SOLUTION)


def _verify(prepared: PreparedTask, options: VerifyOptions, logs: Path) -> TaskResult:
    """Run and judge both phases, and then make the further checks that the verdict allows."""
    check_lock(prepared)
    runs_controls = options.controls and prepared.manifest.overlays_wheel
    unpatched = None
    if prepared.fidelity == "reconstructed" or runs_controls:
        # Started first, as it needs no build: it takes a core that a graft would leave idle.
        unpatched = start_unpatched_wheel_run(prepared, prepared.environment)
    solved = run_patch(prepared, prepared.task.solution, ("base", "fixed"), options.repeat)
    if unpatched:
        unpatched.wait()  # so that no job outlives its task
    for phase in solved.reports:
        cache.write(logs / f"{phase}.log", solved.log(phase))

    solved.check_machine()
    result = _judge(prepared, solved, logs)
    if prepared.fidelity != "exact" and result.verdict == "valid":
        result = check_wheel_lacks_fix(prepared, solved, result, unpatched)
    if unpatched and runs_controls and result.verdict in ("valid", "needs-hardware"):
        result = check_controls(prepared, result, unpatched)
    if options.controls and not runs_controls:
        result = without_controls(result)
    if options.strength and result.verdict == "valid":
        result = check_strength(prepared, solved, result)
    return result.amended(warnings=_run_warnings(prepared, solved))


def _judge(prepared: PreparedTask, solved: PatchRun, logs: Path) -> TaskResult:
    """The result that the two phases give by themselves."""
    limitations = _limitations(prepared, solved)
    failure = solved.failure or _no_test_handed_over(prepared, solved)
    if failure:
        judgement = judge_failure(failure, limitations)
    else:
        judgement = judge_runs(solved.runs("base"), solved.runs("fixed"), limitations)
    return TaskResult(
        id=prepared.task.id,
        title=prepared.manifest.title,
        verdict=judgement.verdict,
        reasons=judgement.reasons,
        warnings=judgement.warnings,
        fail_to_pass=judgement.fail_to_pass,
        pass_to_pass=judgement.pass_to_pass,
        tests=judgement.tests,
        failures=judgement.failures,
        changing_ids=judgement.changing_ids,
        isolation=prepared.manifest.tests.isolation,
        build=prepared.manifest.runtime.build,
        fidelity=prepared.fidelity,
        not_exercised=solved.not_exercised,
        calls=solved.calls if prepared.task.script is not None else 0,
        timings=solved.timings,
        longest_test=solved.longest_test,
        logs=str(logs),
    )


def _limitations(prepared: PreparedTask, solved: PatchRun) -> RunLimitations:
    # A solution that changes nothing would fare no better on the real code.
    has_changes = bool(solved.fix.changes)
    profile = prepared.profile
    generator_inputs = re.compile(profile.generator_inputs)
    devices = {path: profile.device_of(path) for path in solved.not_built}
    return RunLimitations(
        approximate=has_changes and prepared.fidelity == "approximate",
        stand_in=has_changes and prepared.manifest.snapshot.stand_in,
        not_exercised=tuple(solved.not_exercised),
        out_of_reach=tuple(filter(profile.is_out_of_reach, solved.not_built)),
        accelerator_files={path: device for path, device in devices.items() if device != "cpu"},
        lacks_generated_code=any(generator_inputs.search(path) for path in solved.not_exercised),
        absent_device=prepared.environments.absent_device,
    )


def _no_test_handed_over(prepared: PreparedTask, solved: PatchRun) -> Note | None:
    """The reason for a tests/test.sh that runs no test on the base, if that is so."""
    run = solved.runs("base")[0]
    if run.calls or prepared.task.script is None:
        return None
    ending = f" On the base it {run.script_failure}" if run.script_failure else ""
    return Note(
        code="bad-task",
        message=f"{SCRIPT} hands over no test. Have it call `pytest`, `python -m pytest`, "
        f"`python -m unittest` or `python <test file>`, by those names.{ending}",
    )


def _run_warnings(prepared: PreparedTask, solved: PatchRun) -> list[Note]:
    """The warnings about the lock, the solution and the script, whatever the verdict."""
    warnings = [*prepared.environments.warnings, *solved.protection_warnings(prepared, SOLUTION)]
    if solved.unmerged:
        message = (
            f"The change to {', '.join(solved.unmerged)} does not merge into the wheel, so the "
            "snapshot's whole file ran, and may not fit it. If tests fail, try a nearer wheel."
        )
        warnings.append(Note(code="not-merged", message=message))
    base_runs = solved.runs("base")
    if base_runs and base_runs[0].calls and base_runs[0].script_failure:
        message = f"On the base, {SCRIPT} {base_runs[0].script_failure}"
        warnings.append(Note(code="script-failed", message=message.strip()))
    return warnings
