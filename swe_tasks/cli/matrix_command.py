"""`swe-tasks matrix`."""

import argparse
import os

from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.pipeline.scheduling.shards import (
    MAX_SHARDS,
    TaskCost,
    assign_shards,
    estimate_costs,
    total,
    worthwhile_shards,
)
from swe_tasks.text import count, json_text

from .arguments import add_tasks, positive
from .task_filters import add_changed_since, select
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
    costs = estimate_costs(select(args))
    number = min(args.shards or worthwhile_shards(costs), len(costs), MAX_SHARDS)
    shards = assign_shards(costs, number)
    jobs = [_job(f"{index}/{number}", shard) for index, shard in enumerate(shards, 1)]
    console(stderr=True).print(f"{count(len(costs), 'task')} in {count(number, 'shard')}.")
    # One line, for $GITHUB_OUTPUT. Actions would take any other key for an axis of the matrix.
    print(json_text({"include": jobs}, indent=None))
    return 0


def _job(shard: str, costs: list[TaskCost]) -> dict[str, object]:
    """One job of the matrix. `runtimes` is for the key of the workflow's cache."""
    return {
        "shard": shard,
        "tasks": [os.path.relpath(cost.folder) for cost in costs],
        "runtimes": content_hash("", sorted({cost.runtime for cost in costs}))[:12],
        "seconds": round(total(costs)),
    }
