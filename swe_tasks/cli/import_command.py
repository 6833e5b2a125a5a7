"""`swe-tasks import`."""

import argparse
import contextlib
from collections import Counter
from pathlib import Path

from rich.text import Text

from ..authoring.history import open_history
from ..authoring.import_source import Clone
from ..authoring.importing import find_folders, import_folder
from ..errors import MachineError, UsageError
from ..pipeline.session import Session
from ..text import count, one_line
from .arguments import add_json
from .terminal import ProgressDisplay, console, print_json, status


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folders",
        nargs="+",
        type=Path,
        metavar="FOLDER",
        help="a community folder, or a folder of them",
    )
    add("--into", required=True, type=Path, metavar="DIR", help="gets one new folder per task")
    add("--repo", metavar="CLONE", help="a clone or a git URL that has the base commits")
    add("--stand-in", metavar="REV", help="the clone's commit to use where it lacks a task's base")
    add("--recount", action="store_true", help="correct hunk headers that miscount their lines")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.stand_in and not args.repo:
        raise UsageError("--stand-in names a commit of a clone. Give the clone with --repo.")
    folders = find_folders(args.folders)
    results = []
    with (
        open_history(args.repo) if args.repo else contextlib.nullcontext() as history,
        ProgressDisplay(len(folders)) as progress,
        Session("local", 1, progress) as session,
    ):
        clone = Clone(history, args.stand_in) if history else None
        args.into.mkdir(parents=True, exist_ok=True)
        for folder in folders:
            results.append(import_folder(folder, args.into, clone, session, recounts=args.recount))
            progress.finish(results[-1].id, results[-1].status)
    out = console(stderr=args.json)
    for result in results:
        out.print(Text.assemble(one_line(result.id), ": ", status(result.status)), soft_wrap=True)
        for note in result.notes:
            out.print(one_line(f"  {note.code}: {note.message}"), soft_wrap=True)
    statuses = Counter(result.status for result in results)
    tally = ", ".join(f"{number} {word}" for word, number in statuses.most_common())
    out.print(f"\n{count(len(results), 'folder')}: {tally}")
    if args.json:
        print_json(tasks=[result.model_dump() for result in results])
    if statuses["error"]:
        return MachineError.exit_status
    return UsageError.exit_status if statuses["refused"] else 0
