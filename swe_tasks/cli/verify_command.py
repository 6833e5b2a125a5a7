"""`swe-tasks verify`."""

import argparse
from pathlib import Path

from rich.console import Console

from swe_tasks.errors import TaskError
from swe_tasks.pipeline.result_file import ResultRow, result_row
from swe_tasks.pipeline.verify.many import verify_tasks
from swe_tasks.pipeline.verify.one import VerifyOptions
from swe_tasks.task.folder import EVIDENCE, Task
from swe_tasks.text import one_line
from swe_tasks.verdict.models import TaskResult, exit_status

from .arguments import add_json, add_runner, add_scheduler, add_tasks, positive
from .results import print_results
from .task_filters import add_changed_since, select, shard_argument, take_shard
from .terminal import ProgressDisplay, console, print_json


def configure(parser: argparse.ArgumentParser) -> None:
    add_tasks(parser)
    add_runner(parser)
    parser.add_argument(
        "--repeat", type=positive, default=2, metavar="N", help="runs of each phase (default: 2)"
    )
    parser.add_argument(
        "--no-cache", action="store_true", help="rerun the tests; environments and objects are kept"
    )
    record_or_check = parser.add_mutually_exclusive_group()
    record_or_check.add_argument(
        "--record", action="store_true", help="write base.lock, verified.json and the README"
    )
    record_or_check.add_argument(
        "--check", action="store_true", help="fail where verified.json differs from the result"
    )
    parser.add_argument(
        "--controls",
        action="store_true",
        help="also test the untouched wheel and the fixed release",
    )
    parser.add_argument(
        "--strength", action="store_true", help="also try partial, wrong and other right fixes"
    )
    add_changed_since(parser)
    parser.add_argument(
        "--shard", type=shard_argument, metavar="I/N", help="only the Ith of N parts of the tasks"
    )
    add_scheduler(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Verify the selected tasks, and print their results and how they differ from the record."""
    folders = select(args)
    shard = None
    if args.shard:
        index, shards = args.shard
        # Recording changes the times, and the next shard would divide the tasks another way.
        folders, shard = take_shard(folders, index, shards, by_time=not args.record)
    results = _verify(folders, args)
    rows = [
        result_row(Task(folder), result, check=args.check)
        for folder, result in zip(folders, results, strict=True)
    ]
    drifted = [row for row in rows if row.drift]

    out = console(stderr=args.json)
    if results:
        print_results(results, out, brief=args.json)
    else:
        out.print("No task is selected, so there is nothing to verify.")
    _print_drift(drifted, out)
    if args.json:
        document: dict[str, object] = {"tasks": [row.model_dump(mode="json") for row in rows]}
        if shard:
            document["shard"] = shard.model_dump()
        print_json(**document)

    status = exit_status(results)
    if drifted and status == 0:
        return TaskError.exit_status
    return status


def _verify(folders: list[Path], args: argparse.Namespace) -> list[TaskResult]:
    """Verify the tasks, and show the progress on stderr."""
    options = VerifyOptions(
        repeat=args.repeat,
        use_cache=not args.no_cache,
        record=args.record,
        controls=args.controls,
        strength=args.strength,
    )
    with ProgressDisplay(len(folders)) as progress:

        def announce(result: TaskResult) -> None:
            remark = " (cached)" if result.cached else f" ({result.seconds:.1f} s)"
            progress.finish(result.id, result.verdict, remark)

        return verify_tasks(
            folders, options, args.runner, args.jobs, progress, announce, args.scheduler
        )


def _print_drift(rows: list[ResultRow], out: Console) -> None:
    for row in rows:
        out.print(one_line(f"{row.id}: differs from its {EVIDENCE}"), soft_wrap=True)
        for difference in row.drift:
            out.print(f"  {one_line(difference)}", soft_wrap=True)
    if rows:
        out.print("If that is meant, run `swe-tasks verify --record` on each, and commit it.")
