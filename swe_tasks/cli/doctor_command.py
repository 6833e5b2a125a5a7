"""`swe-tasks doctor`."""

import argparse

from swe_tasks.errors import MachineError
from swe_tasks.runners.doctor import diagnose_machine, diagnose_runners

from .arguments import add_json
from .terminal import console, print_json, status, table


def configure(parser: argparse.ArgumentParser) -> None:
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Print the diagnostics. The machine has failed only if no runner works."""
    runners = diagnose_runners()
    diagnostics = [*runners, *diagnose_machine()]
    if args.json:
        print_json(checks=[diagnostic._asdict() for diagnostic in diagnostics])
    else:
        rows = []
        for diagnostic in diagnostics:
            state = status("ok" if diagnostic.ok else "missing")
            rows.append([diagnostic.name, state, diagnostic.detail])
        console().print(table(["Part", "State", "Detail"], rows))
    if any(runner.ok for runner in runners):
        return 0
    return MachineError.exit_status
