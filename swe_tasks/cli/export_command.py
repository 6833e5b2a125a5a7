"""`swe-tasks export`."""

import argparse
import re
import sys
from pathlib import Path

from swe_tasks import cache
from swe_tasks.errors import TaskError, UsageError
from swe_tasks.export import harbor, parquet, swebench
from swe_tasks.export.eligible import LeftOut, select_exportable
from swe_tasks.export.exported_task import ExportOptions
from swe_tasks.export.images import build_images
from swe_tasks.export.rendered_task import RenderedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.runners.names import RunnerName
from swe_tasks.task.discover import find_tasks
from swe_tasks.task.sets import in_split, set_version
from swe_tasks.text import count, one_line

from .arguments import (
    add_instruction,
    add_json,
    add_patch_timeout,
    add_runner,
    add_split,
    add_tasks,
)
from .terminal import ProgressDisplay, console, is_stdout, print_json

_FORMATS = {"swebench": swebench, "parquet": parquet, "harbor": harbor}
# A host with its port, and then the parts of a path, as Docker allows them in an image's name.
_PREFIX = re.compile(r"[a-z0-9][a-z0-9._-]*(:[0-9]+)?(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)*")


def configure(parser: argparse.ArgumentParser) -> None:
    add_tasks(parser)
    add_split(parser)
    add = parser.add_argument
    add("--format", required=True, choices=_FORMATS, help="whose format to write")
    add(
        "--out",
        required=True,
        metavar="PATH",
        help="for swebench a .jsonl file, or - for stdout; otherwise a folder",
    )
    add("--build-images", action="store_true", help="also build the images that the export names")
    add(
        "--image-prefix",
        type=_image_prefix,
        default="",
        metavar="PREFIX",
        help="a registry to name the images under, such as ghcr.io/acme",
    )
    add_instruction(parser)
    add_patch_timeout(parser)
    add_runner(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    to_stdout = is_stdout(args.out)
    _check_options(args, to_stdout=to_stdout)
    folders = in_split(find_tasks(args.tasks), args.split)
    options = ExportOptions(
        instruction=args.instruction,
        image_prefix=args.image_prefix,
        timeout=args.timeout,
        set_version=set_version(folders),
    )
    with cache.scratch() as scratch:
        exported_tasks, left_out = _export(args, folders, options, scratch)
        if to_stdout:
            swebench.write_rows(exported_tasks, sys.stdout)

    out = console(stderr=args.json or to_stdout)
    for task in left_out:
        out.print(one_line(f"Left out {task.id}: {task.reason}"), soft_wrap=True)
    out.print(one_line(_summary(args, len(exported_tasks), to_stdout=to_stdout)), soft_wrap=True)
    if args.json:
        print_json(
            set_version=options.set_version,
            tasks=[{"id": task.id, "image": task.image} for task in exported_tasks],
            left_out=[{"id": task.id, "reason": task.reason} for task in left_out],
        )

    statuses = [task.exit_status for task in left_out]
    if not exported_tasks:
        statuses.append(TaskError.exit_status)
    return max(statuses, default=0)


def _image_prefix(text: str) -> str:
    if not text:
        return ""
    prefix = text.removesuffix("/")
    if not _PREFIX.fullmatch(prefix):
        raise argparse.ArgumentTypeError(
            f"{text!r} is no registry's prefix. Give one in lower case, such as ghcr.io/acme"
        )
    return f"{prefix}/"


def _check_options(args: argparse.Namespace, *, to_stdout: bool) -> None:
    if args.build_images and args.runner == "local":
        raise UsageError("--build-images needs Docker. Leave out --runner local.")
    if to_stdout and args.format != "swebench":
        raise UsageError(f"--format {args.format} can't go to stdout. Give --out a folder.")
    if to_stdout and args.json:
        raise UsageError(
            "the rows and --json can't share stdout. Give --out a file, or leave out --json."
        )


def _export(
    args: argparse.Namespace, folders: list[Path], options: ExportOptions, scratch: Path
) -> tuple[list[RenderedTask], list[LeftOut]]:
    """Write the tasks' files and build their images, as the options ask."""
    to_stdout = is_stdout(args.out)
    writer = _FORMATS[args.format]
    target = Path(args.out)
    if not to_stdout:
        writer.check(target)
    runner: RunnerName = "docker" if args.build_images else args.runner
    with ProgressDisplay(len(folders)) as progress, Session(runner, args.jobs, progress) as session:
        exported_tasks, left_out = select_exportable(
            folders, session, writer.entry, scratch, options
        )
        for task in left_out:
            progress.finish(task.id, "left out")
        if exported_tasks and not to_stdout:
            writer.check(target)  # again, as verifying can take hours
            writer.write(exported_tasks, target)
        if args.build_images:
            build_images(exported_tasks, session, lambda task: progress.finish(task, "ok"))
    return exported_tasks, left_out


def _summary(args: argparse.Namespace, written: int, *, to_stdout: bool) -> str:
    if not written:
        return "No task can be exported, so nothing was written."
    place = "stdout" if to_stdout else Path(args.out)
    summary = f"Wrote {count(written, 'task')} to {place}."
    if not args.build_images:
        summary += " --build-images builds the images that it names."
    elif args.image_prefix:
        summary += " `docker push` sends each of its images to the registry."
    return summary
