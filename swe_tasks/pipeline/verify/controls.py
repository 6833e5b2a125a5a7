"""Run a task's tests on released wheels, with nothing of the task laid over them."""

import re

from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.report import RepeatResult
from swe_tasks.pipeline.execution.patch_run import PatchRun
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.execution.second_try import StartedJob
from swe_tasks.runners.environment import Environment
from swe_tasks.verdict.controls import (
    base_control,
    release_control,
    with_controls,
    with_fix_in_wheel,
)
from swe_tasks.verdict.models import TaskResult


def start_unpatched_wheel_run(prepared: PreparedTask, environment: Environment) -> StartedJob:
    """Start one repeat of the task's tests on the environment's wheel, as it was released."""
    return StartedJob(prepared, prepared.unpatched_wheel_job(), environment)


def check_wheel_lacks_fix(
    prepared: PreparedTask, solved: PatchRun, result: TaskResult, unpatched: StartedJob | None
) -> TaskResult:
    """The valid result, amended if the wheel holds the fix and is not rewound in any case.

    `unpatched` is the run on the released wheel, if one has been started.
    """
    unbuilt = [path for path in solved.not_built if _may_run_from_wheel(prepared, path)]
    # What the wheel has compiled from a source that only the solution adds can't be taken out.
    new_units = [path for path in solved.fix.changes if _is_new_unit(prepared, path)]
    if prepared.fidelity == "approximate" and not (unbuilt or new_units):
        return result
    run = _wait_for_run(unpatched or start_unpatched_wheel_run(prepared, prepared.environment))
    if not any(run.outcome(test) == "passed" for test in result.fail_to_pass):
        return result
    return with_fix_in_wheel(
        result,
        wheel=str(prepared.manifest.wheel),
        unbuilt=unbuilt + new_units,
        is_existing_test=lambda test: prepared.id_before_test_patch(test) is not None,
    )


def check_controls(prepared: PreparedTask, result: TaskResult, unpatched: StartedJob) -> TaskResult:
    """The result with the control on the task's wheel, and on a fixed release if it names one."""
    manifest = prepared.manifest
    prepared.progress("running the controls")
    controls = [base_control(result, _wait_for_run(unpatched), str(manifest.wheel))]
    if manifest.fixed_requirements:
        environment = prepared.environments.with_requirements(manifest.fixed_requirements)
        release = _wait_for_run(start_unpatched_wheel_run(prepared, environment))
        controls.append(release_control(result.required, release, manifest.fixed_requirements[0]))
    return with_controls(result, controls)


def _may_run_from_wheel(prepared: PreparedTask, path: str) -> bool:
    """Whether the task's tests may run the code that the wheel has compiled from this file."""
    if re.search(prepared.profile.idle_sources, path):
        return False
    if prepared.profile.device_of(path) != "cpu":
        return prepared.manifest.device != "cpu"
    return True


def _is_new_unit(prepared: PreparedTask, path: str) -> bool:
    graft = prepared.project.graft
    return bool(graft and re.fullmatch(graft.units, path) and not prepared.snapshot.get(path))


def _wait_for_run(started: StartedJob) -> RepeatResult:
    report = started.report()
    if report.failure:
        _, message = report.failure
        raise MachineError(f"a control could not run: {message}")
    return report.runs[0]
