"""`swe-tasks doctor`."""

import argparse

from ..runners.doctor import examine
from .arguments import add_json
from .terminal import console, print_json, status, table


def configure(parser: argparse.ArgumentParser) -> None:
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    abilities = examine()
    if args.json:
        print_json(checks=[ability._asdict() for ability in abilities])
    else:
        rows = ((name, status("ok" if ok else "missing"), detail) for name, ok, detail in abilities)
        console().print(table(["Part", "State", "Detail"], rows))
    return 0 if any(ok for name, ok, _ in abilities if name.endswith("runner")) else 3
