"""`swe-tasks matrix`."""

import argparse
import os

from ..harness.store import content_name
from ..pipeline.shards import MAX_SHARDS, Load, divide, total, weigh, worthwhile_shards
from ..text import count, json_text
from .arguments import add_tasks, positive
from .selection import add_changed_since, select
from .terminal import console


def configure(parser: argparse.ArgumentParser) -> None:
    add_tasks(parser)
    add_changed_since(parser)
    parser.add_argument(
        "--shards",
        type=positive,
        metavar="N",
        help=f"jobs to use, at most {MAX_SHARDS} (default: one for five minutes of work)",
    )


def run(args: argparse.Namespace) -> int:
    loads = weigh(select(args))
    number = min(args.shards or worthwhile_shards(loads), len(loads), MAX_SHARDS)
    jobs = [_job(f"{i}/{number}", shard) for i, shard in enumerate(divide(loads, number), 1)]
    console(stderr=True).print(f"{count(len(loads), 'task')} in {count(number, 'shard')}.")
    # One line, for $GITHUB_OUTPUT. Actions would take any other key for an axis of the matrix.
    print(json_text({"include": jobs}, indent=None))
    return 0


def _job(shard: str, loads: list[Load]) -> dict[str, object]:
    return {
        "shard": shard,
        "tasks": [os.path.relpath(load.folder) for load in loads],
        "runtimes": content_name("", sorted({load.runtime for load in loads}))[:12],
        "seconds": round(total(loads)),
    }
