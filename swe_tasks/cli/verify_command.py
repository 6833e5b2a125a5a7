"""`swe-tasks verify`."""

import argparse

from rich.console import Console

from ..pipeline.batch import verify_tasks
from ..pipeline.entries import Entry, entry
from ..pipeline.verify import Options
from ..task.folder import EVIDENCE, Task
from ..text import one_line
from ..verdict.models import TaskResult, exit_status
from .arguments import add_json, add_runner, add_scheduler, add_tasks, positive
from .results import print_results
from .selection import add_changed_since, select, shard_argument, take_shard
from .terminal import ProgressDisplay, console, print_json


def configure(parser: argparse.ArgumentParser) -> None:
    add_tasks(parser)
    add_runner(parser)
    add = parser.add_argument
    add("--repeat", type=positive, default=2, metavar="N", help="runs of each phase (default: 2)")
    add(
        "--no-cache", action="store_true", help="rerun the tests; environments and objects are kept"
    )
    either = parser.add_mutually_exclusive_group().add_argument
    either("--record", action="store_true", help="write base.lock, verified.json and the README")
    either("--check", action="store_true", help="fail where verified.json differs from the result")
    add(
        "--controls",
        action="store_true",
        help="also test the untouched wheel and the fixed release",
    )
    add("--strength", action="store_true", help="also try partial, wrong and other right fixes")
    add_changed_since(parser)
    add("--shard", type=shard_argument, metavar="I/N", help="only the Ith of N parts of the tasks")
    add_scheduler(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    folders, sharding = select(args), {}
    if args.shard:
        # Recording changes the times, and the next shard would divide the tasks another way.
        folders, shard = take_shard(folders, *args.shard, by_time=not args.record)
        sharding["shard"] = shard.model_dump()
    options = Options(args.repeat, not args.no_cache, args.record, args.controls, args.strength)
    with ProgressDisplay(len(folders)) as progress:

        def announce(result: TaskResult) -> None:
            remark = " (cached)" if result.cached else f" ({result.seconds:.1f} s)"
            progress.finish(result.id, result.verdict, remark)

        results = verify_tasks(
            folders, options, args.runner, args.jobs, progress, announce, args.scheduler
        )
    entries = [
        entry(Task(folder), result, check=args.check)
        for folder, result in zip(folders, results, strict=True)
    ]
    out = console(stderr=args.json)
    if results:
        print_results(results, out, brief=args.json)
    else:
        out.print("No task is selected, so there is nothing to verify.")
    drifted = [entry for entry in entries if entry.drift]
    _print_drift(drifted, out)
    if args.json:
        print_json(tasks=[entry.model_dump(mode="json") for entry in entries], **sharding)
    return exit_status(results) or int(bool(drifted))


def _print_drift(entries: list[Entry], out: Console) -> None:
    for drifted in entries:
        out.print(one_line(f"{drifted.id}: differs from its {EVIDENCE}"), soft_wrap=True)
        for difference in drifted.drift:
            out.print(f"  {one_line(difference)}", soft_wrap=True)
    if entries:
        out.print("If that is meant, run `swe-tasks verify --record` on each, and commit it.")
