"""Results of `verify`, for a person at a terminal."""

from collections import Counter

from rich.console import Console
from rich.text import Text

from ..harness.job import Phase
from ..text import count, one_line, printable
from ..verdict.matrix import matrix
from ..verdict.models import TaskResult
from .terminal import status, table

_LAST_LINES = 8
_WIDTH = 240
_FAILURES_SHOWN = 3
_TASKS_SHOWN = 50  # in a longer run, only tasks that need attention are


def print_results(results: list[TaskResult], out: Console, *, brief: bool = False) -> None:
    """`brief` leaves out all but what is wrong."""
    in_full = not brief and len(results) <= _TASKS_SHOWN
    for result in results:
        if in_full or result.verdict != "valid":
            _print_task(result, out, alone=len(results) == 1)
    if brief:
        return
    out.print()
    if len(results) > 1:
        verdicts = Counter(result.verdict for result in results)
        tally = ", ".join(f"{number} {verdict}" for verdict, number in verdicts.most_common())
        out.print(f"{count(len(results), 'task')}: {tally}")
    if any(result.tests for result in results):
        out.print(table(["", "P2P", "F2P"], matrix(*results)))


def _print_task(result: TaskResult, out: Console, *, alone: bool) -> None:
    facts = [f"{len(result.fail_to_pass)} F2P", f"{len(result.pass_to_pass)} P2P"]
    facts += [f"{result.build} build", result.fidelity, f"{result.runner} runner"]
    summary = f" ({', '.join(facts + ['cached'] * result.cached)})" if result.tests else ""
    out.print(
        Text.assemble(one_line(result.id), ": ", status(result.verdict), summary), soft_wrap=True
    )

    def say(label: str, text: str) -> None:
        first, *rest = printable(text).split("\n")
        out.print(Text.assemble((f"  {label}: ", "bold"), first), soft_wrap=True)
        for line in rest:
            out.print(f"    | {line}", soft_wrap=True)

    for note in result.reasons:
        say(note.code, note.message)
    for note in result.warnings:
        say(f"warning {note.code}", note.message)
    if result.not_exercised:
        say("not exercised", ", ".join(result.not_exercised))
    for check in result.checks:
        if check.holds and (alone or check.kind == "control"):
            say(check.kind, f"{check.name}: {check.detail}")
    strong = Counter(
        check.kind for check in result.checks if check.holds and check.kind != "control"
    )
    if strong and not alone:
        say("passed", ", ".join(count(number, f"{kind} check") for kind, number in strong.items()))
    for test, phase in _failures_to_show(result, alone=alone):
        lines = [
            line[:_WIDTH] for line in result.failures[test][phase].splitlines() if line.strip()
        ]
        say(f"{phase} failure", "\n".join([test, *lines[-_LAST_LINES:]]))
    if result.logs and (alone or result.reasons):
        say("full logs", result.logs)


def _failures_to_show(result: TaskResult, *, alone: bool) -> list[tuple[str, Phase]]:
    if not result.reasons:  # so that a reviewer sees that the tests fail for the right reason
        return [
            (test, "base") for test in result.fail_to_pass[:1] if alone and test in result.failures
        ]
    named = [
        t for t in result.failures if any(n.message.startswith(f"{t} ") for n in result.reasons)
    ]
    return [
        (t, "fixed" if "fixed" in result.failures[t] else "base") for t in named[:_FAILURES_SHOWN]
    ]
