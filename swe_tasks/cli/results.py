"""Results of `verify`, for a person at a terminal."""

from collections import Counter

from rich.console import Console
from rich.text import Text

from swe_tasks.harness.contract.job import Phase
from swe_tasks.text import count, one_line, printable
from swe_tasks.verdict.classify import tests_at_fault
from swe_tasks.verdict.matrix import matrix
from swe_tasks.verdict.models import TaskResult

from .terminal import status, table

_LAST_LINES = 8
_WIDTH = 240
_FAILURES_SHOWN = 3
_TASKS_SHOWN = 50  # in a longer run, only tasks that need attention are


def print_results(results: list[TaskResult], out: Console, *, brief: bool = False) -> None:
    """Print each result, and the totals. `brief` leaves out all but what is wrong."""
    in_full = not brief and len(results) <= _TASKS_SHOWN
    for result in results:
        checks_hold = all(check.holds for check in [*result.checks, *result.mutants])
        if in_full or result.verdict != "valid" or not checks_hold:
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
    """Print one result. A task that was verified `alone` gets more detail."""
    heading = Text.assemble(one_line(result.id), ": ", status(result.verdict), _facts(result))
    out.print(heading, soft_wrap=True)
    for note in result.reasons:
        _print_item(out, note.code, note.message)
    for note in result.warnings:
        _print_item(out, f"warning {note.code}", note.message)
    for mutant in result.mutants:
        if not mutant.holds:
            _print_item(out, "surviving mutant", f"{mutant.name}: {mutant.detail}.")
    if result.not_exercised:
        _print_item(out, "not exercised", ", ".join(result.not_exercised))
    _print_passed_checks(result, out, alone=alone)
    for test, phase in _failures_to_show(result, alone=alone):
        lines = result.failures[test][phase].splitlines()
        shown = [line[:_WIDTH] for line in lines if line.strip()][-_LAST_LINES:]
        _print_item(out, f"{phase} failure", "\n".join([test, *shown]))
    if result.logs and (alone or result.reasons):
        _print_item(out, "full logs", result.logs)


def _facts(result: TaskResult) -> str:
    """What stands in brackets after the verdict."""
    if not result.tests:
        return ""
    facts = [
        f"{len(result.fail_to_pass)} F2P",
        f"{len(result.pass_to_pass)} P2P",
        f"{result.build} build",
        result.fidelity,
        f"{result.runner} runner",
    ]
    if result.cached:
        facts.append("cached")
    return f" ({', '.join(facts)})"


def _print_passed_checks(result: TaskResult, out: Console, *, alone: bool) -> None:
    """Print the checks that hold. Among many tasks, those of --strength are only counted."""
    only_counted: Counter[str] = Counter()
    for check in [*result.checks, *result.mutants]:
        if not check.holds:
            continue  # it has been printed as a reason, a warning or a surviving mutant
        if alone or check.kind == "control":
            _print_item(out, check.kind, f"{check.name}: {check.detail}")
        else:
            only_counted[check.kind] += 1
    if only_counted:
        numbers = [count(number, f"{kind} check") for kind, number in only_counted.items()]
        _print_item(out, "passed", ", ".join(numbers))


def _print_item(out: Console, label: str, text: str) -> None:
    first, *rest = printable(text).split("\n")
    out.print(Text.assemble((f"  {label}: ", "bold"), first), soft_wrap=True)
    for line in rest:
        out.print(f"    | {line}", soft_wrap=True)


def _failures_to_show(result: TaskResult, *, alone: bool) -> list[tuple[str, Phase]]:
    """The tests whose failure is worth printing, each with the phase that it comes from."""
    if not result.reasons:
        # One F2P test, so that a reviewer sees that the tests fail for the right reason.
        if alone and result.fail_to_pass and result.fail_to_pass[0] in result.failures:
            return [(result.fail_to_pass[0], "base")]
        return []
    shown: list[tuple[str, Phase]] = []
    for test in tests_at_fault(result):
        if "fixed" in result.failures.get(test, {}):
            shown.append((test, "fixed"))
        elif test in result.failures:
            shown.append((test, "base"))
    return shown[:_FAILURES_SHOWN]
