"""Why a verdict stops short of valid or invalid, and what would settle it."""

from collections.abc import Sequence

from swe_tasks.task.evidence import Verdict
from swe_tasks.task.notes import Note
from swe_tasks.text import first_few

from .rules import RunLimitations

_FILES_NAMED = 4
_FULL_BUILD = 'a full build (build = "command")'
_OWN_WHEEL = "a wheel that is built from the base commit (add --wheel)"


def verdict_caveats(
    verdict: Verdict, limitations: RunLimitations, reasons: Sequence[Note]
) -> list[Note]:
    """The warning that explains the verdict, if it needs one. `reasons` need not have counted."""
    shows_no_bug = {reason.code for reason in reasons} == {"no-fail-to-pass"}
    if verdict == "needs-hardware":
        message = _why_needs_hardware(limitations, shows_no_bug=shows_no_bug)
        return [Note(code="needs-hardware", message=message)]
    if verdict == "inconclusive":
        message = _why_inconclusive(limitations, shows_no_bug=shows_no_bug)
        return [Note(code="inconclusive", message=message)]
    return []


def _why_needs_hardware(limitations: RunLimitations, *, shows_no_bug: bool) -> str:
    device = limitations.absent_device
    files = [path for path, other in limitations.accelerator_files.items() if other == device]
    if not (shows_no_bug and limitations.approximate and files):
        return (
            f"The task needs {device}, which this machine or its wheel lacks. "
            "What can run without it has run."
        )
    return (
        f"No test fails on a CPU without the solution, which also changes {_named(files)}. So the "
        f"bug needs {device} to show, if these tests show it at all. On such a machine, "
        f"{_FULL_BUILD} would settle it."
    )


def _why_inconclusive(limitations: RunLimitations, *, shows_no_bug: bool) -> str:
    causes = []
    remedies = []
    if limitations.stand_in:
        causes.append("the snapshot only stands in for the base commit")
        remedies.append("that commit (import --repo)")

    idle = set(limitations.not_exercised)
    if limitations.approximate and not shows_no_bug:
        idle -= limitations.accelerator_files.keys()  # they make no test fail on a CPU
    if limitations.out_of_reach:
        causes.append(f"only a full build compiles {_named(limitations.out_of_reach)}")
    elif idle:
        causes.append(f"{_named(sorted(idle))} did not run")
    if limitations.approximate:
        causes.append("the snapshot ran on a wheel that is only near it")

    if limitations.out_of_reach or idle:
        remedies.append(_FULL_BUILD)
    elif limitations.approximate:
        remedies.append(f"{_OWN_WHEEL} or {_FULL_BUILD}")
    elif not remedies:
        remedies.append(_FULL_BUILD)
    settle = " and ".join(remedies)
    settle = f"{settle[0].upper()}{settle[1:]} would settle it."
    if shows_no_bug and limitations.approximate and len(causes) == 1:
        return (
            "The solution's files ran as the snapshot has them, and no test failed. So the tests "
            f"don't show the bug, unless the wheel hides it with a change to another file. {settle}"
        )
    return f"The task may not be at fault: {', and '.join(causes)}. {settle}"


def _named(paths: Sequence[str]) -> str:
    return first_few(paths, _FILES_NAMED)
