"""`swe-tasks checkout`."""

import argparse
from pathlib import Path

from ..errors import TaskError, UsageError
from ..export.checkout import RUN, write_checkout
from ..export.folders import check_vacant
from ..export.selection import hand_out
from ..pipeline.session import Session
from ..task.discover import find_tasks
from ..task.folder import Task
from ..text import printable
from .arguments import add_runner
from .terminal import ProgressDisplay


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help="a task folder, or an id or PR number")
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
    add_runner(parser, "local", "docker")


def run(args: argparse.Namespace) -> int:
    """Stdout gets the instruction and nothing else, so it can go straight to a model."""
    folders = find_tasks([args.task])
    if len(folders) > 1:
        raise UsageError(f"{args.task} holds {len(folders)} tasks. Name one of them.")
    check_vacant(args.folder)
    task = Task(folders[0])
    with ProgressDisplay(1) as progress, Session(args.runner, args.jobs, progress) as session:
        try:
            handout = hand_out(task, session)
        except TaskError as error:
            raise TaskError(f"{task.id} can't be given to a model: {error}") from None
        write_checkout(handout, args.folder)
        place = "there" if args.runner == "local" else "in the task's image"
        progress("", f"Wrote {args.folder}. `{RUN} COMMAND` runs a command on its edits {place}.")
    print(printable(handout.instruction).rstrip("\n"))
    return 0
