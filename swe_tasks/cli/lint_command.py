"""`swe-tasks lint`."""

import argparse
from collections import Counter

from rich.text import Text

from ..task.discover import find_tasks
from ..task.lint import Finding, lint_tasks
from ..text import count, one_line
from .arguments import add_json, add_tasks
from .terminal import console, print_json, status


def configure(parser: argparse.ArgumentParser) -> None:
    add_tasks(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    results = list(lint_tasks(find_tasks(args.tasks)))
    tally = Counter(finding.severity for _, findings in results for finding in findings)
    if args.json:
        print_json(
            tasks=[
                {"id": id, "findings": [finding.model_dump() for finding in findings]}
                for id, findings in results
            ]
        )
    else:
        out = console()
        for id, findings in results:
            for finding in findings:
                out.print(_describe(id, finding), soft_wrap=True)
        errors, warnings = count(tally["error"], "error"), count(tally["warning"], "warning")
        out.print(f"{count(len(results), 'task')}: {errors}, {warnings}")
    return int(tally["error"] > 0)


def _describe(id: str, finding: Finding) -> Text:
    place = f"{finding.file}:{finding.line}: " if finding.line else f"{finding.file}: "
    said = f" {finding.code}: {finding.message.removeprefix(place)}"
    return Text.assemble(one_line(f"{id}/{place}"), status(finding.severity), one_line(said))
