"""`swe-tasks export`."""

import argparse
from pathlib import Path

from ..errors import TaskError, UsageError
from ..export import harbor, parquet, swebench
from ..export.images import build_images, task_tag
from ..export.selection import select
from ..pipeline.session import Session
from ..runners.runner import RunnerName
from ..task.discover import find_tasks
from ..text import count, one_line
from .arguments import add_json, add_runner, add_tasks
from .terminal import ProgressDisplay, console, is_stdout, print_json

_FORMATS = {"swebench": swebench, "parquet": parquet, "harbor": harbor}


def configure(parser: argparse.ArgumentParser) -> None:
    add_tasks(parser)
    add = parser.add_argument
    add("--format", required=True, choices=_FORMATS, help="whose format to write")
    add(
        "--out",
        required=True,
        metavar="PATH",
        help="for swebench a .jsonl file, or - for stdout; otherwise a folder",
    )
    add("--build-images", action="store_true", help="also build the images that the export names")
    add_runner(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.build_images and args.runner == "local":
        raise UsageError("--build-images needs Docker. Leave out --runner local.")
    out, prints_rows = Path(args.out), is_stdout(args.out)
    if prints_rows and args.format != "swebench":
        raise UsageError(f"--format {args.format} can't go to stdout. Give --out a folder.")
    if prints_rows and args.json:
        raise UsageError(
            "the rows and --json can't share stdout. Give --out a file, or leave out --json."
        )
    folders, writer = find_tasks(args.tasks), _FORMATS[args.format]
    if not prints_rows:
        writer.check(out)
    runner: RunnerName = "docker" if args.build_images else args.runner
    with ProgressDisplay(len(folders)) as progress, Session(runner, args.jobs, progress) as session:
        handouts, left_out = select(folders, session)
        for task in left_out:
            progress.finish(task.id, "left out")
        if handouts and not prints_rows:
            writer.check(out)  # again, as verifying can take hours
            writer.write(handouts, out)
        if args.build_images:
            build_images(handouts, session, lambda task: progress.finish(task, "ok"))

    if prints_rows:
        print(swebench.lines(handouts), end="", flush=True)
    screen = console(stderr=args.json or prints_rows)
    for task in left_out:
        screen.print(one_line(f"Left out {task.id}: {task.reason}"), soft_wrap=True)
    if handouts:
        hint = "" if args.build_images else " --build-images builds the images that it names."
        summary = (
            f"Wrote {count(len(handouts), 'task')} to {'stdout' if prints_rows else out}.{hint}"
        )
        screen.print(one_line(summary), soft_wrap=True)
    else:
        screen.print("No task can be exported, so nothing was written.")
    if args.json:
        print_json(
            tasks=[{"id": handout.id, "image": task_tag(handout)} for handout in handouts],
            left_out=[{"id": task.id, "reason": task.reason} for task in left_out],
        )
    return max([0 if handouts else TaskError.exit_status, *(t.exit_status for t in left_out)])
