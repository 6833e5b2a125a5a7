"""`swe-tasks import`."""

import argparse
from collections import Counter
from pathlib import Path

from rich.console import Console
from rich.text import Text

from swe_tasks.authoring.community.clone import Clone
from swe_tasks.authoring.community.importer import Imported, find_folders, import_folder
from swe_tasks.authoring.git.history import open_history
from swe_tasks.authoring.rows.read import is_rows_file
from swe_tasks.errors import MachineError, UsageError
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.text import count, one_line

from . import import_rows
from .arguments import add_json
from .terminal import ProgressDisplay, console, print_json, status


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folders",
        nargs="+",
        type=Path,
        metavar="ROWS|FOLDER",
        help="a file of SWE-bench rows, a community folder, or a folder of such folders",
    )
    add("--into", required=True, type=Path, metavar="DIR", help="gets one new folder per task")
    add("--repo", metavar="CLONE", help="a clone or a git URL that has the base commits")
    add("--stand-in", metavar="REV", help="the clone's commit to use where it lacks a task's base")
    add("--recount", action="store_true", help="correct hunk headers that miscount their lines")
    import_rows.configure(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    if any(map(is_rows_file, args.folders)):
        return import_rows.run(args)
    import_rows.refuse_options(args)
    if args.stand_in and not args.repo:
        raise UsageError("--stand-in names a commit of a clone. Give the clone with --repo.")
    folders = find_folders(args.folders)
    if args.repo:
        with open_history(args.repo) as history:
            results = _import(folders, Clone(history, args.stand_in), args)
    else:
        results = _import(folders, None, args)
    _print_results(results, console(stderr=args.json))
    if args.json:
        print_json(tasks=[result.model_dump() for result in results])
    statuses = {result.status for result in results}
    if "error" in statuses:
        return MachineError.exit_status
    if "refused" in statuses:
        return UsageError.exit_status
    return 0


def _import(folders: list[Path], clone: Clone | None, args: argparse.Namespace) -> list[Imported]:
    results = []
    # No test is run. The session only fetches wheels.
    with ProgressDisplay(len(folders)) as progress, Session("local", 1, progress) as session:
        args.into.mkdir(parents=True, exist_ok=True)
        for folder in folders:
            result = import_folder(folder, args.into, clone, session, recounts=args.recount)
            progress.finish(result.id, result.status)
            results.append(result)
    return results


def _print_results(results: list[Imported], out: Console) -> None:
    for result in results:
        out.print(Text.assemble(one_line(result.id), ": ", status(result.status)), soft_wrap=True)
        for note in result.notes:
            out.print(one_line(f"  {note.code}: {note.message}"), soft_wrap=True)
    statuses = Counter(result.status for result in results)
    tally = ", ".join(f"{number} {word}" for word, number in statuses.most_common())
    out.print(f"\n{count(len(results), 'folder')}: {tally}")
