"""The options by which `add` and `mine` are told how to set up their tasks."""

import argparse
import math

from swe_tasks.authoring.commits.plan import Choices
from swe_tasks.authoring.runtime.given_wheel import given_wheel
from swe_tasks.task.manifest import MAX_TIMEOUT


def add_choices(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--wheel",
        metavar="SPEC|FILE|URL",
        help="the wheel to run on (default: the nearest release)",
    )
    parser.add_argument(
        "--timeout", type=_seconds, metavar="S", help="seconds for one test (default: as needed)"
    )


def read_choices(args: argparse.Namespace) -> Choices:
    """The choices among `args`. A wheel's URL is downloaded."""
    wheel = None if args.wheel is None else given_wheel(args.wheel)
    return Choices(wheel=wheel, timeout=args.timeout)


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= MAX_TIMEOUT:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds up to {MAX_TIMEOUT}")
    return seconds
