"""`swe-tasks grade`."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from rich.console import Console
from rich.text import Text

from ..pipeline.grading import Grading, gold_predictions, grade_predictions
from ..pipeline.predictions import read_predictions
from ..pipeline.session import Session
from ..pipeline.spread import Cluster
from ..task.discover import find_tasks
from ..text import count, one_line
from ..verdict.grades import Grade
from ..verdict.scores import Rate, Score
from .arguments import add_json, add_runner, add_scheduler
from .terminal import ProgressDisplay, console, print_json, status, table


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("predictions", metavar="PREDICTIONS", help="a file in one of SWE-bench's forms, or `gold`")
    add("--tasks", metavar="DIR", help="the task set (default: ./tasks, or else the bundled tasks)")
    add_runner(parser, "docker", "local")
    add(
        "--no-cache", action="store_true", help="rerun the tests of patches that were graded before"
    )
    add_scheduler(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    folders = find_tasks([args.tasks] if args.tasks else [])
    predictions, unread = (
        (gold_predictions(folders), [])
        if args.predictions == "gold"
        else read_predictions(Path(args.predictions))
    )
    with (
        ProgressDisplay(len(predictions)) as progress,
        Session(args.runner, args.jobs, progress)
        if args.scheduler is None
        else nullcontext(Cluster(args.scheduler, args.runner, args.jobs)) as place,
    ):

        def announce(grade: Grade, total: int) -> None:
            progress.total = total
            progress.finish(grade.id, grade.status, f" ({grade.model}{', cached' * grade.cached})")

        grading = grade_predictions(
            predictions, folders, place, use_cache=not args.no_cache, on_grade=announce
        )
    grading.problems[:0] = unread
    _print(grading, console(stderr=args.json))
    if args.json:
        print_json(**grading.model_dump(mode="json"))
    return grading.exit_status


def _print(grading: Grading, out: Console) -> None:
    for grade in grading.results:
        if grade.status != "resolved":
            who = one_line(f"{grade.id} ({grade.model}, attempt {grade.attempt}): ")
            out.print(Text.assemble(who, status(grade.status)), soft_wrap=True)
            for note in grade.reasons:
                out.print(one_line(f"  {note.code}: {note.message}"), soft_wrap=True)
    for problem in grading.problems:
        out.print(one_line(f"{problem.code}: {problem.message}"), soft_wrap=True)
    rows = [
        _row(name, part, rate)
        for score in grading.scores
        for name, part, rate in [
            (score.model, "all", score),
            *(("", fidelity, rate) for fidelity, rate in score.by_fidelity.items()),
        ]
    ]
    out.print()
    out.print(table(["Model", "Tasks", "Resolved", "Rate", "95% interval"], rows))
    for score in grading.scores:
        for remark in _remarks(score):
            out.print(one_line(f"{score.model}: {remark}"), soft_wrap=True)


def _row(model: str, part: str, rate: Rate) -> list[str]:
    interval = "{:.1%} to {:.1%}".format(*rate.interval)
    return [model, part, f"{rate.resolved:g} of {rate.tasks}", f"{rate.rate:.1%}", interval]


def _remarks(score: Score) -> list[str]:
    def listed(ids: list[str]) -> str:
        return ", ".join(ids[:5] + [f"and {len(ids) - 5} more"] * (len(ids) > 5))

    errors = score.statuses.get("error", 0)
    remarks = {
        ", ".join(f"pass@{k} {rate:.1%}" for k, rate in score.pass_at.items()): score.pass_at,
        f"missing predictions, counted as misses: {listed(score.missing)}": score.missing,
        f"{count(errors, 'error')} of ours, not counted. Run again to grade them.": errors,
        f"tasks left out of the rate for those errors: {listed(score.errored)}": score.errored,
        f"misses that changed files not run here: {score.not_exercised}": score.not_exercised,
    }
    return [remark for remark, applies in remarks.items() if applies]
