"""`swe-tasks mine`."""

import argparse
import re
from collections import Counter
from datetime import date
from pathlib import Path

from rich.console import Console

from swe_tasks.authoring.commits.mine import Filters, Mined, mine, select
from swe_tasks.authoring.git.history import History, open_history
from swe_tasks.errors import MachineError, UsageError
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.text import count, one_line

from .arguments import add_json, add_runner, positive
from .choices import add_choices, read_choices
from .terminal import ProgressDisplay, console, print_json, table


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("repo", metavar="REPO", help="a clone's folder, or a git URL")
    add("--into", type=Path, required=True, metavar="DIR", help="gets a folder for each valid task")
    add("--limit", type=positive, metavar="N", help="stop at this many valid tasks")
    add("--rev", default="HEAD", metavar="REV", help="where the walk starts (default: HEAD)")
    add("--grep", type=_pattern, metavar="REGEX", help="only commits whose message matches")
    add("--path", action="append", default=[], help="only commits that change this file or folder")
    add("--since", type=_day, default=date.min, metavar="DATE", help="only from this day on")
    add("--until", type=_day, default=date.max, metavar="DATE", help="only up to this day")
    add_choices(parser)
    add_runner(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.since > args.until:
        raise UsageError(f"--since {args.since} is after --until {args.until}. Swap them.")
    filters = Filters(
        revision=args.rev, message=args.grep, paths=args.path, since=args.since, until=args.until
    )
    with open_history(args.repo) as history:
        results = _mine(history, select(history, filters), args)
    out = console(stderr=args.json)
    _print_commits(results, out)
    _print_summary(results, args.into, out)
    if args.json:
        print_json(commits=[mined.model_dump(mode="json") for mined in results])
    if any(mined.status == "error" for mined in results):
        return MachineError.exit_status
    return 0


def _mine(history: History, commits: list[str], args: argparse.Namespace) -> list[Mined]:
    """Mine with a display of the progress. The results are in the order of `commits`."""
    by_commit = {}
    choices = read_choices(args)
    with (
        ProgressDisplay(len(commits)) as progress,
        Session(args.runner, args.jobs, progress) as session,
    ):
        for mined in mine(history, commits, args.into, session, args.limit, choices=choices):
            by_commit[mined.commit] = mined
            progress.finish(mined.id or mined.commit[:12], mined.status, _remark(mined))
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
        fate = f"kept as {mined.id}" if mined.status == "kept" else ", ".join(_reason_codes(mined))
        out.print(one_line(f"{mined.commit[:12]} {fate}: {mined.title}"), soft_wrap=True)
        if mined.id and mined.reasons:  # without an id, the code says it all
            caveats = [note for note in mined.reasons[1:] if note.code == "inconclusive"]
            for note in [mined.reasons[0], *caveats]:
                out.print(f"  {one_line(note.message)}", soft_wrap=True)


def _print_summary(results: list[Mined], into: Path, out: Console) -> None:
    not_kept = Counter(mined.reasons[0].code for mined in results if mined.reasons)
    kept = len(results) - not_kept.total()
    summary = f"{count(kept, 'valid task')} in {into}, from {count(len(results), 'commit')}"
    out.print()
    out.print(one_line(summary), soft_wrap=True)
    if not_kept:
        out.print(table(["Not kept", "Commits"], not_kept.most_common()))
    if not results:
        out.print("No commit passes the filters.")


def _reason_codes(mined: Mined) -> list[str]:
    return list(dict.fromkeys(reason.code for reason in mined.reasons))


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
