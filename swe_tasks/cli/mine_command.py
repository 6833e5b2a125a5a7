"""`swe-tasks mine`."""

import argparse
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import date
from pathlib import Path

from rich.console import Console

from swe_tasks.authoring.commits.candidates import Filters, select, spread
from swe_tasks.authoring.commits.mine import dry_run, mine
from swe_tasks.authoring.commits.mine_on_cluster import mine_on_cluster
from swe_tasks.authoring.commits.mined import Mined, Yield, summarise
from swe_tasks.authoring.commits.plan import Choices
from swe_tasks.authoring.git.history import History, open_history
from swe_tasks.errors import MachineError, UsageError
from swe_tasks.pipeline.scheduling.dispatch import open_executor
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.text import count, one_line

from .arguments import add_json, add_runner, add_scheduler, positive
from .choices import add_choices, read_choices
from .terminal import ProgressDisplay, console, print_json, table


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("repo", metavar="REPO", help="a clone's folder, or a git URL")
    add("--into", type=Path, required=True, metavar="DIR", help="gets a folder for each valid task")
    add("--limit", type=positive, metavar="N", help="stop at this many valid tasks")
    add("--candidates", type=positive, metavar="N", help="try only this many, evenly spread")
    add("--dry-run", action="store_true", help="only list the candidates")
    add("--rev", default="HEAD", metavar="REV", help="where the walk starts (default: HEAD)")
    add("--grep", type=_pattern, metavar="REGEX", help="only commits whose message matches")
    add("--path", action="append", default=[], help="only commits that change this file or folder")
    add("--since", type=_day, default=date.min, metavar="DATE", help="only from this day on")
    add("--until", type=_day, default=date.max, metavar="DATE", help="only up to this day")
    add_choices(parser)
    add_runner(parser)
    add_scheduler(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.since > args.until:
        raise UsageError(f"--since {args.since} is after --until {args.until}. Swap them.")
    filters = Filters(
        revision=args.rev, message=args.grep, paths=args.path, since=args.since, until=args.until
    )
    choices = read_choices(args)
    with open_history(args.repo) as history:
        commits = select(history, filters)
        if args.candidates:
            commits = spread(history, commits, args.candidates, choices)
        if args.dry_run:
            results = list(dry_run(history, commits, choices))
        else:
            results = _mine(history, commits, choices, args)
    totals = summarise(results)
    out = console(stderr=args.json)
    _print_commits(results, out)
    _print_summary(totals, args, out)
    if args.json:
        rows = [mined.model_dump(mode="json") for mined in results]
        print_json(commits=rows, summary=totals.model_dump())
    if any(mined.status == "error" for mined in results):
        return MachineError.exit_status
    return 0


def _mine(
    history: History, commits: list[str], choices: Choices, args: argparse.Namespace
) -> list[Mined]:
    """Mine with a display of the progress. The results are in the order of `commits`."""
    by_commit = {}

    def collect(results: Iterator[Mined]) -> None:
        for mined in results:
            by_commit[mined.commit] = mined
            progress.finish(mined.id or mined.commit[:12], mined.status, _remark(mined))

    into, limit, runner = args.into, args.limit, args.runner
    with ProgressDisplay(len(commits)) as progress:
        if args.scheduler is None:
            with Session(runner, args.jobs, progress) as session:
                collect(mine(history, commits, into, session, limit, choices=choices))
        else:
            with closing(open_executor(args.scheduler, runner, args.jobs, progress)) as cluster:
                results = mine_on_cluster(
                    history, commits, into, cluster, limit, runner=runner, choices=choices
                )
                collect(results)
    return [by_commit[commit] for commit in commits if commit in by_commit]


def _remark(mined: Mined) -> str:
    """What follows a commit's status in the progress display."""
    remarks = _reason_codes(mined)
    if mined.resumed:
        remarks.append("from an earlier run")
    if not remarks:
        return ""
    return f" ({', '.join(remarks)})"


def _print_commits(results: list[Mined], out: Console) -> None:
    for mined in results:
        fate = ", ".join(_reason_codes(mined)) or f"{mined.status} as {mined.id}"
        out.print(one_line(f"{mined.commit[:12]} {fate}: {mined.title}"), soft_wrap=True)
        if mined.id and mined.reasons:  # without an id, the code says it all
            caveats = [note for note in mined.reasons[1:] if note.code == "inconclusive"]
            for note in [mined.reasons[0], *caveats]:
                out.print(f"  {one_line(note.message)}", soft_wrap=True)


def _print_summary(totals: Yield, args: argparse.Namespace, out: Console) -> None:
    commits = count(totals.commits, "commit")
    candidates = count(totals.candidates, "candidate")
    if args.dry_run:
        summary = f"{candidates} among {commits}. Nothing was run."
    else:
        summary = f"{count(totals.kept, 'valid task')} in {args.into}, from {commits}"
    out.print()
    out.print(one_line(summary), soft_wrap=True)
    if totals.candidates and not args.dry_run:
        rows = []
        for outcome, number in {"kept": totals.kept, **totals.causes}.items():
            rows.append((outcome, number, f"{number / totals.candidates:.0%}"))
        out.print(table([f"Of {candidates}", "Commits", "Share"], rows))
    if totals.other_commits:
        out.print(table(["No candidates", "Commits"], totals.other_commits.items()))
    if not totals.commits:
        out.print(f"No {'candidate' if args.candidates else 'commit'} passes the filters.")


def _reason_codes(mined: Mined) -> list[str]:
    """The commit's cause, and the codes of its other reasons."""
    codes = [mined.cause] if mined.cause else []
    codes += [reason.code for reason in mined.reasons]
    return list(dict.fromkeys(codes))


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE | re.MULTILINE)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def _day(text: str) -> date:
    """Parse a day. The year must come first: 01/02/2025 could be either of two days."""
    found = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text.strip())
    try:
        if not found:
            return date.fromisoformat(text)
        year, month, day = found.groups()
        return date(int(year), int(month), int(day))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a day such as 2025-01-31") from None
