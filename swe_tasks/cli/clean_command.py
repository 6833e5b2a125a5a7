"""`swe-tasks clean`."""

import argparse

from swe_tasks.runners.clean import clean
from swe_tasks.text import count, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--all",
        action="store_true",
        help="also remove what takes long to get again: wheels, environments and built images",
    )


def run(args: argparse.Namespace) -> int:
    freed = clean(everything=args.all)
    images = f", and removed {count(freed.images, 'image')}" if freed.images else ""
    print(f"Freed {freed.size / 1e6:.0f} MB in {printable(freed.folder)}{images}.")
    return 0
