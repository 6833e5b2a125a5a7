"""`swe-tasks mine`."""

import argparse
import re
from collections import Counter
from datetime import date
from pathlib import Path

from rich.console import Console

from ..authoring.history import open_history
from ..authoring.mine import Filters, Mined, mine, select
from ..errors import UsageError
from ..pipeline.session import Session
from ..text import count, one_line
from .arguments import add_json, add_runner, positive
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
    add_runner(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.since > args.until:
        raise UsageError(f"--since {args.since} is after --until {args.until}. Swap them.")
    filters = Filters(args.rev, args.grep, args.path, args.since, args.until)
    found: dict[str, Mined] = {}
    with open_history(args.repo) as history:
        commits = select(history, filters)
        with (
            ProgressDisplay(len(commits)) as progress,
            Session(args.runner, args.jobs, progress) as session,
        ):
            for mined in mine(history, commits, args.into, session, args.limit):
                found[mined.commit] = mined
                remarks = [*_codes(mined), *["from an earlier run"] * mined.resumed]
                remark = f" ({', '.join(remarks)})" if remarks else ""
                progress.finish(mined.id or mined.commit[:12], mined.status, remark)
    results = [found[commit] for commit in commits if commit in found]
    _print(results, args.into, console(stderr=args.json))
    if args.json:
        print_json(commits=[mined.model_dump(mode="json") for mined in results])
    return 3 if any(mined.status == "error" for mined in results) else 0


def _print(results: list[Mined], into: Path, out: Console) -> None:
    for mined in results:
        outcome = f"kept as {mined.id}" if mined.status == "kept" else ", ".join(_codes(mined))
        out.print(one_line(f"{mined.commit[:12]} {outcome}: {mined.title}"), soft_wrap=True)
        if mined.id and mined.reasons:  # of the others, the code says it all
            out.print(f"  {one_line(mined.reasons[0].message)}", soft_wrap=True)
    tally = Counter(mined.reasons[0].code for mined in results if mined.reasons)
    kept = len(results) - tally.total()
    out.print()
    summary = f"{count(kept, 'valid task')} in {into}, from {count(len(results), 'commit')}"
    out.print(one_line(summary), soft_wrap=True)
    if tally:
        out.print(table(["Not kept", "Commits"], tally.most_common()))
    if not results:
        out.print("No commit passes the filters.")


def _codes(mined: Mined) -> list[str]:
    return list(dict.fromkeys(reason.code for reason in mined.reasons))


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE | re.MULTILINE)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def _day(text: str) -> date:
    """Only with the year first: 01/02/2025 could be either of two days."""
    found = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text.strip())
    try:
        return date(*map(int, found.groups())) if found else date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a day such as 2025-01-31") from None
