"""`swe-tasks checkout`."""

import argparse
from pathlib import Path

from swe_tasks.errors import TaskError, UsageError
from swe_tasks.export.checkout import RUN_SCRIPT, write_checkout
from swe_tasks.export.eligible import prepare_export
from swe_tasks.export.exported_task import ExportOptions
from swe_tasks.export.folders import check_vacant
from swe_tasks.export.instructions import instruction_for
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.discover import find_tasks
from swe_tasks.task.folder import Task
from swe_tasks.text import printable

from .arguments import add_instruction, add_runner
from .terminal import ProgressDisplay


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help="a task folder, or an id or PR number")
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
    add_instruction(parser)
    add_runner(parser, default="local")


def run(args: argparse.Namespace) -> int:
    """Write the checkout. Stdout gets the instruction alone, so it can go straight to a model."""
    folders = find_tasks([args.task])
    if len(folders) > 1:
        raise UsageError(f"{args.task} holds {len(folders)} tasks. Name one of them.")
    check_vacant(args.folder)
    task = Task(folders[0])
    with ProgressDisplay(1) as progress, Session(args.runner, args.jobs, progress) as session:
        try:
            exported = prepare_export(task, session, ExportOptions(instruction=args.instruction))
        except TaskError as error:
            raise TaskError(f"{task.id} can't be given to a model: {error}") from None
        write_checkout(exported, args.folder)
        place = "there" if args.runner == "local" else "in the task's image"
        progress(
            "", f"Wrote {args.folder}. `{RUN_SCRIPT} COMMAND` runs a command on its edits {place}."
        )
    print(printable(instruction_for(task, args.instruction, in_image=False)).rstrip("\n"))
    return 0
