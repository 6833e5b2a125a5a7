"""The words of a verdict's reasons and warnings, each with what the task's author should do."""

import re
from collections.abc import Mapping

from swe_tasks.harness.contract.job import Phase
from swe_tasks.harness.contract.report import SESSION, RepeatResult
from swe_tasks.task.folder import MANIFEST, SCRIPT
from swe_tasks.task.notes import Note, ReasonCode
from swe_tasks.text import count, gist

from .classify import Fault
from .models import PhaseOutcomes

Failures = Mapping[str, Mapping[Phase, str]]  # by test and phase: why it did not pass

_TESTS_NAMED = 20  # for each code; a result's `tests` has the rest

# What happened, and the usual remedy.
_FAULTS: dict[Fault, tuple[str, str]] = {
    "flaky-test": (
        "passes in only some repeats (base: {base}; fixed: {fixed}).",
        "Make it deterministic.",
    ),
    "regression": (
        "passes on the base, but with the solution it is: {fixed}.",
        "Mend the solution.",
    ),
    "still-failing": (
        "does not pass with the solution (base: {base}; fixed: {fixed}).",
        "Mend the solution or the test, or list it under `ignore` if it is unrelated.",
    ),
    "order-dependent": (
        "fails on the base after other tests have failed, but passes without them,",
        "so it counts as P2P.",
    ),
    "renamed-id": (
        "has another id in the other phase (base: {base}; fixed: {fixed}),",
        "so it counts for nothing.",
    ),
    "unstable-id": (
        "has an id that changes from run to run, so it counts for nothing.",
        "Give it a fixed one, as with `ids=`.",
    ),
}
# The failures whose cause lies in how the task is set up, each with its remedy.
_SETUP_MISTAKES = {
    r"^(?:E +)?ModuleNotFoundError: No module named '(\w+)'": (
        f"It can't import `{{}}`. Add that package to `requires` in {MANIFEST}, "
        "or its folder to `import_paths`."
    ),
    r"error: unrecognized arguments: (-[\w-]+)": (
        f"pytest has no option {{}}. Add its plugin to `requires` in {MANIFEST}, or drop it."
    ),
    r"^E +fixture '(\w+)' not found": (
        f"pytest has no fixture `{{}}`. Add its plugin to `requires` in {MANIFEST}, "
        "or its file to the test patch."
    ),
    r"^(?:ERROR: )?(?:file or directory )?not found: (.+)": (
        f"pytest can't find {{}}. Check the names in {SCRIPT}."
    ),
    r"^import file mismatch:\nimported module '(.+)'": (
        f'Two test files are both the module `{{}}`. Set `isolation = "file"` in {MANIFEST}.'
    ),
}
_NO_TEST: dict[ReasonCode, str] = {
    "no-fail-to-pass": "No test goes from failing to passing. "
    "Add one that shows the bug on the base.",
    "no-pass-to-pass": "No test passes in both phases. Add one for behaviour that must not change.",
}


def fault_notes(
    fault: Fault,
    faulty: list[str],
    tests: Mapping[str, PhaseOutcomes],
    failures: Failures,
    *,
    is_inexact: bool = False,
) -> list[Note]:
    """A note for each of the first few `faulty` tests, and one that counts the rest.

    If the run `is_inexact`, there may be nothing to mend, so a failure is quoted instead.
    """
    template, usual_remedy = _FAULTS[fault]
    messages = []
    for test in faulty[:_TESTS_NAMED]:
        outcomes = tests[test]
        fact = template.format(base=", ".join(outcomes.base), fixed=", ".join(outcomes.fixed))
        failure = failures.get(test, {}).get("fixed", "")
        remedy = usual_remedy
        if is_inexact and failure:
            remedy = f"It says: {gist(failure, outcomes.fixed)}"
        remedy = _setup_remedy(failure) or remedy
        if test.endswith(SESSION):
            remedy = f"It stands for the end of a test run, after its last test. {remedy}"
        messages.append(f"{test} {fact} {remedy}")
    if len(faulty) > _TESTS_NAMED:
        messages.append(f"And {len(faulty) - _TESTS_NAMED} more tests.")
    return [Note(code=fault, message=message) for message in messages]


def no_test_note(
    code: ReasonCode, uncounted: list[str], tests: Mapping[str, PhaseOutcomes], failures: Failures
) -> Note:
    """The reason for a task that has no F2P test, or no P2P test.

    It names one of the `uncounted` tests, as the test that the author meant is often among them.
    """
    message = _NO_TEST[code]
    if uncounted:
        example = uncounted[0]
        outcome = tests[example].base[0]
        why = gist(failures.get(example, {}).get("base", ""), [outcome])
        aside = f" ({why})" if why else ""
        message += (
            f" {count(len(uncounted), 'test')} counted for nothing, such as {example}, "
            f"which is {outcome} on the base{aside}."
        )
    return Note(code=code, message=message)


def broken_script_note(failure: str) -> Note:
    """The reason for a tests/test.sh that fails with the solution."""
    how, _, output = failure.partition("\n")
    message = (
        f"{SCRIPT} {how} with the solution, so it may not have reached all of its tests. Mend or "
        f"remove the call that fails; a call of pytest prints nothing here.\n{output}"
    )
    return Note(code="still-failing", message=message.strip())


def canary_notes(runs: list[RepeatResult]) -> list[Note]:
    """A reason for each canary that has passed in any of the runs."""
    disarmed = set()
    for run in runs:
        disarmed.update(run.passed_canaries)
    return [
        Note(
            code="canary-passed",
            message=f"A check that must fail has passed: the code under test has disarmed {check}.",
        )
        for check in sorted(disarmed)
    ]


def _setup_remedy(failure: str) -> str | None:
    """The remedy for a failure whose text shows a mistake in how the task is set up."""
    for pattern, remedy in _SETUP_MISTAKES.items():
        found = re.search(pattern, failure, re.MULTILINE)
        if found:
            return remedy.format(found[1])
    return None
