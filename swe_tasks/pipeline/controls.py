"""Run a task's tests on released wheels, with nothing of the task laid over them."""

import re
from concurrent.futures import Future
from dataclasses import replace

from ..errors import MachineError
from ..harness.records import Report, Run
from ..runners.runner import Environment
from ..task.evidence import WHEEL_HOLDS_FIX, Note
from ..verdict.controls import base_control, release_control
from ..verdict.models import TaskResult
from .phases import Trial
from .setup import Fix, Setup


def start_bare(setup: Setup, environment: Environment) -> Future[Report]:
    job = replace(setup.job("base", Fix({}, [], []), [1]), bare=True)
    return setup.submit(job, environment)


def check_wheel_lacks_fix(
    setup: Setup, trial: Trial, result: TaskResult, bare: Future[Report]
) -> TaskResult:
    """On a wheel that has the fix, a patch that does nothing would count as one."""
    untouched = _run_of(bare)
    if len(untouched.misses(result.fail_to_pass)) == len(result.fail_to_pass):
        return result
    message = (
        f"{setup.manifest.wheel} passes F2P tests without the solution, so the task can be "
        "verified, but not graded, checked out or exported. For those, name an older wheel."
    )
    result = result.amended(warnings=[Note(code=WHEEL_HOLDS_FIX, message=message)])
    # What was not built keeps its fix in the base phase, where a new test may owe its pass to it.
    unbuilt = [p for p in trial.not_built if not p.endswith("_test.cc")]  # no wheel holds a gtest
    if setup.manifest.device == "cpu":
        unbuilt = [p for p in unbuilt if not re.search(setup.profile.accelerator_sources, p)]
    if not unbuilt or any(map(setup.id_before_test_patch, result.pass_to_pass)):
        return result
    message = (
        "Every P2P test is new or changed, and may pass on the base only because the wheel has the "
        f"fix to {', '.join(unbuilt)}. Select an existing test too, or name an older wheel."
    )
    doubted = result.amended(reasons=[Note(code="no-pass-to-pass", message=message)])
    return doubted.model_copy(update={"verdict": "inconclusive"})


def check_controls(setup: Setup, result: TaskResult, bare: Future[Report]) -> TaskResult:
    manifest = setup.manifest
    setup.say("running the controls")
    checks = [base_control(result.tests, _run_of(bare), str(manifest.wheel))]
    if requirements := manifest.fixed_requirements:
        release = _run_of(start_bare(setup, setup.environment_of(requirements)))
        checks.append(release_control(result.required, release, requirements[0]))
    failed = [check for check in checks if not check.holds]
    reasons = [Note(code="control-failed", message=f"The {c.name}: {c.detail}.") for c in failed]
    return result.amended(reasons=reasons, checks=checks)


def _run_of(future: Future[Report]) -> Run:
    report = future.result()
    if report.refusal:
        raise MachineError(f"a control could not run: {report.refusal[1]}")
    return report.runs[0]
