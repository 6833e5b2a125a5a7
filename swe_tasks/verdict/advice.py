"""Put a task's faulty tests into words, each with what its author should do."""

import re
from collections.abc import Mapping

from ..harness.job import Phase
from ..task.evidence import Note
from ..task.folder import MANIFEST, SCRIPT
from ..text import count, gist
from .classify import Kind
from .models import Outcomes

_Failures = Mapping[str, Mapping[Phase, str]]

_SHOWN = 20  # reasons of one code; `tests` has the rest

# What happened, and the usual remedy.
_FAULTS: dict[Kind, tuple[str, str]] = {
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
        "fails on the base after other tests, but not when it runs alone,",
        "so it is not counted.",
    ),
}
# Failures whose cause lies in how the task is set up.
_MISTAKES = {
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
}
_LACKS = {
    "no-fail-to-pass": "No test goes from failing to passing. "
    "Add one that shows the bug on the base.",
    "no-pass-to-pass": "No test passes in both phases. Add one for behaviour that must not change.",
}


def notes_on(
    kind: Kind, names: list[str], tests: Mapping[str, Outcomes], failures: _Failures
) -> list[Note]:
    fact, usual = _FAULTS[kind]
    messages = []
    for test in names[:_SHOWN]:
        outcomes = {phase: ", ".join(repeats) for phase, repeats in tests[test]}
        remedy = _mistake(failures.get(test, {}).get("fixed", "")) or usual
        messages.append(f"{test} {fact.format(**outcomes)} {remedy}")
    if len(names) > _SHOWN:
        messages.append(f"And {len(names) - _SHOWN} more tests.")
    return [Note(code=kind, message=message) for message in messages]


def lack_of(
    code: str, uncounted: list[str], tests: Mapping[str, Outcomes], failures: _Failures
) -> Note:
    """The test that is lacking may well be there, among those that count for nothing."""
    message = _LACKS[code]
    for test in uncounted[:1]:
        outcome = tests[test].base[0]
        why = gist(failures.get(test, {}).get("base", ""))
        message += (
            f" {count(len(uncounted), 'test')} counted for nothing, such as {test}, "
            f"which is {outcome} on the base{f' ({why})' if why else ''}."
        )
    return Note(code=code, message=message)


def broken_script(failure: str) -> Note:
    how, _, output = failure.partition("\n")
    message = (
        f"{SCRIPT} {how} with the solution, so it may not have reached all of its tests. Mend or "
        f"remove the call that fails; a call of pytest prints nothing here.\n{output}"
    )
    return Note(code="still-failing", message=message.strip())


def _mistake(failure: str) -> str | None:
    for pattern, remedy in _MISTAKES.items():
        if found := re.search(pattern, failure, re.MULTILINE):
            return remedy.format(found[1])
    return None
