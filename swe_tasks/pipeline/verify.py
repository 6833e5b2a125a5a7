"""Verify one task: run both phases, judge them, and keep the result."""

import time
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from .. import cache
from ..errors import MachineError, TaskError, UsageError
from ..harness.store import content_name
from ..task.evidence import Note
from ..task.folder import RIGHT_FIXES, SCRIPT, SOLUTION, WRONG_FIXES, Task
from ..verdict.models import TaskResult
from ..verdict.rules import Circumstances, decide, explain, judge
from .controls import check_controls, check_wheel_lacks_fix, start_bare
from .phases import Trial, try_patch
from .record import write_evidence, write_lock
from .session import Session
from .setup import Setup
from .strength import check_strength


@dataclass(frozen=True)
class Options:
    repeat: int = 2
    use_cache: bool = True
    record: bool = False
    controls: bool = False
    strength: bool = False

    def __post_init__(self) -> None:
        if self.repeat < 1:
            raise UsageError(f"repeat must be at least 1, not {self.repeat}.")


def verify_task(task: Task, session: Session, options: Options) -> TaskResult:
    """Never raises for one task's sake: whatever goes wrong becomes its result."""
    started = time.monotonic()
    try:
        try:
            if options.record:
                write_lock(task, session)
            result = _cached(Setup(task, session), options)
        except TaskError as error:
            result = failed(task, error)
        if options.record:
            write_evidence(task, result)
    except Exception as error:
        result = failed(task, error)
    seconds = round(time.monotonic() - started, 2)
    return result.model_copy(update={"runner": session.runner.name, "seconds": seconds})


def failed(task: Task, error: Exception) -> TaskResult:
    """The result for a task that could not be run."""
    try:
        title, build = task.manifest.title, task.manifest.runtime.build
    except (TaskError, OSError):
        title, build = "", "plain"
    verdict = "invalid" if isinstance(error, TaskError) else "error"
    return TaskResult(
        id=task.id, title=title, build=build, verdict=verdict, reasons=[note_of(error)]
    )


def note_of(error: Exception) -> Note:
    if isinstance(error, TaskError):
        return Note(code=error.code, message=str(error))
    if isinstance(error, MachineError):
        return Note(code="error", message=str(error))
    if isinstance(error, OSError):
        remedy = "Check the permissions and the free space there, or set SWE_TASKS_CACHE."
        return Note(code="error", message=f"{error}. {remedy}")
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}:{place.lineno}"
    return Note(
        code="error", message=f"swe-tasks has a bug: {error!r} at {where}. Please report it."
    )


def result_key(setup: Setup, *inputs: object) -> str:
    """All that a result depends on."""
    compiles = setup.manifest.runtime.build in ("graft", "command")
    machine = [
        setup.environment.key,
        setup.absent_device,
        compiles and setup.session.runner.toolchain,
    ]
    return content_name("", cache.source_hash(), setup.task.id, setup.task.digest, machine, inputs)


def _cached(setup: Setup, options: Options) -> TaskResult:
    task = setup.task
    _ = task.instruction, task.test_patch, task.solution  # a broken task needs no download
    others = (
        [*task.other_fixes(WRONG_FIXES), *task.other_fixes(RIGHT_FIXES)] if options.strength else []
    )
    asked = vars(replace(options, use_cache=True, record=False))
    key = result_key(setup, asked, {name: ascii(task.data(name)) for name in others})
    file = cache.path("results", f"{key}.json")
    if options.use_cache and (kept := cache.read(file, TaskResult)):
        return kept.model_copy(update={"cached": True})
    result = _verify(setup, options, cache.path("logs", key))
    cache.write(file, result.model_dump_json())
    return result


def _verify(setup: Setup, options: Options, logs: Path) -> TaskResult:
    setup.check_lock()
    # Started first, as it needs no build: it takes a core that a graft would leave idle.
    needs_bare = setup.fidelity != "exact" or (options.controls and setup.manifest.runs_over_wheel)
    bare = start_bare(setup, setup.environment) if needs_bare else None
    trial = try_patch(setup, setup.task.solution, ("base", "fixed"), options.repeat)
    if bare:
        bare.exception()  # waits for it, so that no job outlives its task
    for phase in trial.reports:
        cache.write(logs / f"{phase}.log", trial.log(phase))
    circumstances = Circumstances(
        approximate=setup.fidelity == "approximate" and bool(trial.fix.changes),
        stand_in=setup.manifest.snapshot.stand_in and bool(trial.fix.changes),
        not_exercised=tuple(trial.not_exercised),
        absent_device=setup.absent_device,
    )
    if refusal := trial.refusal or _nothing_handed_over(setup, trial):
        verdict = decide([refusal], circumstances)
        found = {
            "verdict": verdict,
            "reasons": [refusal],
            "warnings": explain(verdict, circumstances),
        }
    else:
        found = vars(judge(trial.runs("base"), trial.runs("fixed"), circumstances))
    result = TaskResult(
        id=setup.task.id,
        title=setup.manifest.title,
        build=setup.manifest.runtime.build,
        fidelity=setup.fidelity,
        not_exercised=trial.not_exercised,
        calls=trial.calls if setup.task.script is not None else 0,
        timings=trial.timings,
        logs=str(logs),
        **found,
    )
    if bare and result.verdict == "valid" and result.fidelity != "exact":
        result = check_wheel_lacks_fix(setup, trial, result, bare)
    if bare and result.verdict in ("valid", "needs-hardware") and options.controls:
        result = check_controls(setup, result, bare)
    if result.verdict == "valid" and options.strength:
        result = check_strength(setup, trial, result)
    return result.amended(warnings=[*setup.warnings, *_warnings(setup, trial)])


def _nothing_handed_over(setup: Setup, trial: Trial) -> Note | None:
    run = trial.runs("base")[0]
    if run.commands or setup.task.script is None:
        return None
    ending = f" On the base it {run.script_failure}" if run.script_failure else ""
    return Note(
        code="bad-task",
        message=f"{SCRIPT} hands over no test. Have it call `pytest`, `python -m pytest`, "
        f"`python -m unittest` or `python <test file>`, by those names.{ending}",
    )


def _warnings(setup: Setup, trial: Trial) -> list[Note]:
    warnings = trial.protection_warnings(setup, SOLUTION)
    if trial.unmerged:
        message = (
            f"The change to {', '.join(trial.unmerged)} does not merge into the wheel, so the "
            "snapshot's whole file ran, and may not fit it. If tests fail, try a nearer wheel."
        )
        warnings.append(Note(code="not-merged", message=message))
    for run in trial.runs("base")[:1]:
        if run.commands and run.script_failure:
            message = f"On the base, {SCRIPT} {run.script_failure}"
            warnings.append(Note(code="script-failed", message=message.strip()))
    return warnings
