"""`swe-tasks lint`: print the faults that reading the tasks can find."""

import argparse
from collections import Counter

from rich.text import Text

from swe_tasks.task.discover import find_tasks
from swe_tasks.task.lint import Finding, lint_tasks
from swe_tasks.text import count, one_line

from .arguments import add_json, add_tasks
from .terminal import console, print_json, status


def configure(parser: argparse.ArgumentParser) -> None:
    add_tasks(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Lint the tasks. The status is 1 if any has an error, and warnings alone leave it 0."""
    results = list(lint_tasks(find_tasks(args.tasks)))
    severities: Counter[str] = Counter()
    for _, findings in results:
        severities.update(finding.severity for finding in findings)
    if args.json:
        print_json(tasks=[_json_row(task_id, findings) for task_id, findings in results])
    else:
        _print_text(results, severities)
    return 1 if severities["error"] else 0


def _json_row(task_id: str, findings: list[Finding]) -> dict[str, object]:
    return {"id": task_id, "findings": [finding.model_dump() for finding in findings]}


def _print_text(results: list[tuple[str, list[Finding]]], severities: Counter[str]) -> None:
    """Print a line for each finding, and then the totals."""
    out = console()
    for task_id, findings in results:
        for finding in findings:
            out.print(_describe(task_id, finding), soft_wrap=True)
    errors = count(severities["error"], "error")
    warnings = count(severities["warning"], "warning")
    out.print(f"{count(len(results), 'task')}: {errors}, {warnings}")


def _describe(task_id: str, finding: Finding) -> Text:
    """A finding as a compiler would write it: place, severity, code and problem."""
    place = f"{task_id}/{finding.file}"
    if finding.line:
        place += f":{finding.line}"
    return Text.assemble(
        one_line(f"{place}: "),
        status(finding.severity),
        one_line(f" {finding.code}: {finding.problem}"),
    )
