"""Arguments that several commands share."""

import argparse
import math
from typing import get_args

from swe_tasks.runners.names import RUNNER_NAMES, RunnerName
from swe_tasks.task.manifest import MAX_TIMEOUT, Split


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def seconds(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number <= MAX_TIMEOUT:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds up to {MAX_TIMEOUT}")
    return number


def add_tasks(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tasks",
        nargs="*",
        metavar="TASK",
        help="a task folder, a folder of them, or an id or PR number "
        "(default: all in ./tasks, or else the bundled tasks)",
    )


def add_split(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--split", choices=get_args(Split), help="only the tasks of this split")


def add_instruction(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--instruction",
        choices=["full", "brief"],
        default="full",
        help="brief is the symptom alone, for the tasks that have it (default: full)",
    )


def add_runner(parser: argparse.ArgumentParser, default: RunnerName = "auto") -> None:
    """Add `--runner` and `--jobs`. Only a command whose default is `auto` offers that."""
    others = [name for name in RUNNER_NAMES if name != default]
    parser.add_argument(
        "--runner",
        choices=[default, *others],
        default=default,
        help="where tests run (default: %(default)s)",
    )
    add_jobs(parser)


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=positive, metavar="N", help="cores to use (default: all)")


def add_patch_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=seconds,
        metavar="S",
        help="seconds for a patch's build and tests (default: scaled from the solution's)",
    )


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler"
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document on stdout")
