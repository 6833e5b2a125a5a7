"""The options by which `add`, `mine` and `import` are told how to set up their tasks."""

import argparse
import re
from pathlib import Path

from swe_tasks.authoring.commits.plan import Choices
from swe_tasks.authoring.runtime.given_wheel import given_wheel
from swe_tasks.authoring.runtime.recipe import NO_RECIPE, read_recipe

from .arguments import positive, seconds


def add_choices(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--wheel",
        metavar="SPEC|FILE|URL",
        help="the wheel to run on (default: the nearest release)",
    )
    parser.add_argument(
        "--recipe", type=Path, metavar="FILE", help="keys of [runtime] and [tests] for every task"
    )
    parser.add_argument(
        "--timeout", type=seconds, metavar="S", help="seconds for one test (default: as needed)"
    )
    parser.add_argument(
        "--name", type=_repository, metavar="OWNER/NAME", help="default: from the clone's remote"
    )
    parser.add_argument(
        "--ignore-unstable",
        type=positive,
        default=0,
        metavar="N",
        help="leave out up to this many old tests that are flaky without the fix too",
    )


def read_choices(args: argparse.Namespace) -> Choices:
    """The choices among `args`. A wheel's URL is downloaded."""
    wheel = None if args.wheel is None else given_wheel(args.wheel)
    recipe = NO_RECIPE if args.recipe is None else read_recipe(args.recipe)
    return Choices(
        recipe=recipe,
        wheel=wheel,
        timeout=args.timeout,
        name=args.name,
        max_unstable=args.ignore_unstable,
    )


def _repository(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not a repository's name, such as acme/stats")
    return text
