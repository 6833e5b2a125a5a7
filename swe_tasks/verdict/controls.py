"""What a task's tests on released wheels say of it: the two controls, and a wheel with the fix."""

from collections.abc import Callable

from swe_tasks.harness.contract.report import RepeatResult
from swe_tasks.task.notes import REWOUND, WHEEL_HOLDS_FIX, Note
from swe_tasks.text import first_few

from .classify import phase_status
from .models import Check, TaskResult, with_fields
from .rules import RunLimitations, verdict_for

_FAULTS_NAMED = 3


def base_control(result: TaskResult, unpatched: RepeatResult, wheel: str) -> Check:
    """Check that the released wheel treats every test as the task's base does.

    Ways of failing count as one: a read out of bounds may crash in one build and not in another.
    A wheel that is only near the snapshot may instead hold the fix, as it is rewound.
    """
    name = f"untouched {wheel}"
    if (
        result.fidelity == "approximate"
        and result.fail_to_pass
        and unpatched.resolves(result.required)
    ):
        return _control(name, [], "holds the fix, and passes every F2P and P2P test")
    faults = []
    for test, outcomes in result.tests.items():
        if test in result.changing_ids:
            continue
        on_wheel = unpatched.outcome(test)
        wheel_status = phase_status([on_wheel], mixed="neutral")
        if wheel_status != phase_status(outcomes.base, mixed="neutral"):
            faults.append(f"{test} is {on_wheel} on it, and {outcomes.base[0]} on the task's base")
    return _control(name, faults, "gives every test the base's outcome")


def release_control(required: list[str], release: RepeatResult, wheel: str) -> Check:
    """Check that the release with the real fix passes every test that a fix must pass."""
    faults = [f"{test} is {release.outcome(test)} on it" for test in release.misses(required)]
    return _control(f"fixed release {wheel}", faults, "passes every F2P and P2P test")


def _control(name: str, faults: list[str], success: str) -> Check:
    detail = first_few(faults, _FAULTS_NAMED, "; ") if faults else success
    return Check(kind="control", name=name, holds=not faults, detail=detail)


def with_controls(result: TaskResult, controls: list[Check]) -> TaskResult:
    """The result with its controls, and a note for each that does not hold."""
    notes = [
        Note(code="control-failed", message=f"The {control.name}: {control.detail}.")
        for control in controls
        if not control.holds
    ]
    if result.verdict == "needs-hardware":  # the absent device may be the cause
        return result.amended(warnings=notes, checks=controls)
    return result.amended(reasons=notes, checks=controls)


def without_controls(result: TaskResult) -> TaskResult:
    """The result with a warning that its build has no controls."""
    message = (
        f'--controls compares a task with released wheels, and `build = "{result.build}"` runs '
        "over none. No control has run."
    )
    return result.amended(warnings=[Note(code="no-controls", message=message)])


def with_fix_in_wheel(
    result: TaskResult, wheel: str, unbuilt: list[str], is_existing_test: Callable[[str], bool]
) -> TaskResult:
    """What becomes of a valid result if the released wheel passes an F2P test by itself.

    The wheel is rewound, unless it has the fix in `unbuilt` files too. Then a patch that lacks that
    part would count as a fix. Moreover, a new test may owe its pass on the base to that part. So
    only a test from before the test patch is surely P2P.
    """
    if not unbuilt:
        message = f"{wheel} holds the fix, so base/ takes the place of its files for every patch."
        return result.amended(warnings=[Note(code=REWOUND, message=message)])
    message = (
        f"{wheel} passes F2P tests without the solution, and its build of "
        f"{first_few(unbuilt, _FAULTS_NAMED)} can't be rewound. So the task can be verified, "
        "but not graded, checked out or exported. An older wheel or a full build would allow that."
    )
    result = result.amended(warnings=[Note(code=WHEEL_HOLDS_FIX, message=message)])
    if any(is_existing_test(test) for test in result.pass_to_pass):
        return result
    message = (
        "Every P2P test is new or changed, and may pass on the base only because the wheel has the "
        f"fix to {', '.join(unbuilt)}. Select an existing test too, or name an older wheel."
    )
    reasons = [*result.reasons, Note(code="no-pass-to-pass", message=message)]
    verdict = verdict_for(reasons, RunLimitations(not_exercised=tuple(unbuilt)), p2p_in_doubt=True)
    return with_fields(result, verdict=verdict, reasons=reasons)
