"""`swe-tasks grade`."""

import argparse
from contextlib import closing
from functools import partial
from pathlib import Path

from swe_tasks.errors import UsageError
from swe_tasks.pipeline.grade.many import gold_predictions, grade_predictions
from swe_tasks.pipeline.grade.options import GradeOptions
from swe_tasks.pipeline.grade.predictions import read_predictions
from swe_tasks.pipeline.scheduling.dispatch import open_executor
from swe_tasks.task.discover import find_tasks
from swe_tasks.task.sets import in_split
from swe_tasks.verdict.grades import Problem

from .arguments import add_json, add_patch_timeout, add_runner, add_scheduler, add_split
from .scores import announce_grade, print_grading
from .terminal import ProgressDisplay, console, print_json


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    predictions = add(
        "predictions", metavar="PREDICTIONS", help="a file in one of SWE-bench's forms, or `gold`"
    )
    predictions.required = False  # it may stand after --tasks, which then takes it
    add(
        "--tasks",
        nargs="+",
        action="append",
        default=[],
        metavar="TASK",
        help="task folders, folders of them, or ids (default: ./tasks, or else the bundled tasks)",
    )
    add_split(parser)
    add(
        "--only-predicted",
        action="store_true",
        help="leave out the tasks that have no prediction, which changes the denominator",
    )
    add_patch_timeout(parser)
    add("--fail-fast", action="store_true", help="stop a patch's tests at the first failure")
    add_runner(parser, default="docker")
    add(
        "--no-cache", action="store_true", help="rerun the tests of patches that were graded before"
    )
    add_scheduler(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    source, names = _predictions_and_tasks(args)
    named = find_tasks(names)
    folders = in_split(named, args.split)
    options = GradeOptions(
        use_cache=not args.no_cache, timeout=args.timeout, fail_fast=args.fail_fast
    )
    unread: list[Problem] = []
    if source == "gold":
        predictions = gold_predictions(folders)
    else:
        predictions, unread = read_predictions(Path(source))
    other_split = {folder.name.lower() for folder in set(named) - set(folders)}
    predictions = [item for item in predictions if item.id.lower() not in other_split]
    with (
        ProgressDisplay(len(predictions)) as progress,
        closing(open_executor(args.scheduler, args.runner, args.jobs, progress)) as executor,
    ):
        grading = grade_predictions(
            predictions,
            folders,
            executor,
            options,
            only_predicted=args.only_predicted,
            on_grade=partial(announce_grade, progress),
        )
    grading.problems[:0] = unread
    print_grading(grading, console(stderr=args.json))
    if args.json:
        print_json(**grading.model_dump(mode="json"))
    return grading.exit_status


def _predictions_and_tasks(args: argparse.Namespace) -> tuple[str, list[str]]:
    """The two arguments, also from `grade --tasks TASK PREDICTIONS`."""
    source = args.predictions
    names = []
    for words in args.tasks:
        if source is None and len(words) > 1:
            *words, source = words
        names += [word for word in words if word]
    if source is None:
        raise UsageError("grade needs PREDICTIONS. Name a file of them, or `gold`.")
    return source, names
