"""`swe-tasks grade`."""

import argparse
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.text import Text

from swe_tasks.pipeline.grade.many import GradeSummary, gold_predictions, grade_predictions
from swe_tasks.pipeline.grade.predictions import read_predictions
from swe_tasks.pipeline.scheduling.dispatch import open_executor
from swe_tasks.task.discover import find_tasks
from swe_tasks.text import count, first_few, one_line
from swe_tasks.verdict.grades import Grade, Problem
from swe_tasks.verdict.scores import Rate, Score

from .arguments import add_json, add_runner, add_scheduler
from .terminal import ProgressDisplay, console, print_json, status, table


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("predictions", metavar="PREDICTIONS", help="a file in one of SWE-bench's forms, or `gold`")
    add("--tasks", metavar="DIR", help="the task set (default: ./tasks, or else the bundled tasks)")
    add_runner(parser, default="docker")
    add(
        "--no-cache", action="store_true", help="rerun the tests of patches that were graded before"
    )
    add_scheduler(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    folders = find_tasks([args.tasks] if args.tasks else [])
    unread: list[Problem] = []
    if args.predictions == "gold":
        predictions = gold_predictions(folders)
    else:
        predictions, unread = read_predictions(Path(args.predictions))
    with (
        ProgressDisplay(len(predictions)) as progress,
        closing(open_executor(args.scheduler, args.runner, args.jobs, progress)) as executor,
    ):

        def announce(grade: Grade, total: int) -> None:
            progress.total = total
            cached = ", cached" if grade.cached else ""
            progress.finish(grade.id, grade.status, f" ({grade.model}{cached})")

        grading = grade_predictions(
            predictions, folders, executor, use_cache=not args.no_cache, on_grade=announce
        )
    grading.problems[:0] = unread
    _print(grading, console(stderr=args.json))
    if args.json:
        print_json(**grading.model_dump(mode="json"))
    return grading.exit_status


def _print(grading: GradeSummary, out: Console) -> None:
    for grade in grading.results:
        if grade.status != "resolved" or grade.warnings:
            who = one_line(f"{grade.id} ({grade.model}, attempt {grade.attempt}): ")
            out.print(Text.assemble(who, status(grade.status)), soft_wrap=True)
            for note in [*grade.reasons, *grade.warnings]:
                out.print(one_line(f"  {note.code}: {note.message}"), soft_wrap=True)
    for problem in grading.problems:
        out.print(one_line(f"{problem.code}: {problem.message}"), soft_wrap=True)
    rows = []
    for score in grading.scores:
        rows.append(_row(score.model, "all", score))
        for fidelity, rate in score.by_fidelity.items():
            rows.append(_row("", fidelity, rate))
    out.print()
    out.print(table(["Model", "Tasks", "Resolved", "Rate", "95% interval"], rows))
    for score in grading.scores:
        for remark in _remarks(score):
            out.print(one_line(f"{score.model}: {remark}"), soft_wrap=True)


def _row(model: str, part: str, rate: Rate) -> list[str]:
    interval = "{:.1%} to {:.1%}".format(*rate.interval) if rate.tasks else ""
    return [model, part, f"{rate.resolved:g} of {rate.tasks}", rate.percentage, interval]


def _remarks(score: Score) -> list[str]:
    """Return what a reader must know beside a model's rate."""
    remarks = []
    if not score.tasks:
        remarks.append("no task could be graded, so there is no score.")
    if score.pass_at:
        remarks.append(", ".join(f"pass@{k} {rate:.1%}" for k, rate in score.pass_at.items()))
    if score.missing:
        remarks.append(f"missing predictions, counted as misses: {_some_ids(score.missing)}")
    errors = score.statuses.get("error", 0)
    if errors:
        remarks.append(f"{count(errors, 'error')} of ours, not counted. Run again to grade them.")
    if score.errored:
        remarks.append(f"tasks left out of the rate for those errors: {_some_ids(score.errored)}")
    if score.not_exercised:
        remarks.append(f"misses that changed files not run here: {score.not_exercised}")
    return remarks


def _some_ids(ids: list[str]) -> str:
    return first_few(ids, 5)
