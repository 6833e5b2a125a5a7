"""Which tasks a call is about. `matrix` and `verify` must agree on it."""

import argparse
import re
from pathlib import Path

from swe_tasks.pipeline.result_file import Shard
from swe_tasks.pipeline.scheduling.changed_tasks import changed_since
from swe_tasks.pipeline.scheduling.shards import MAX_SHARDS, TaskCost, assign_shards, estimate_costs
from swe_tasks.task.discover import find_tasks


def add_changed_since(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--changed-since",
        metavar="REV",
        help="only tasks changed since HEAD branched off REV; all of them if the tool has changed",
    )


def select(args: argparse.Namespace) -> list[Path]:
    """The task folders that the arguments name, and that --changed-since leaves."""
    folders = find_tasks(args.tasks)
    if args.changed_since is None:
        return folders
    return changed_since(args.changed_since, folders)


def shard_argument(text: str) -> tuple[int, int]:
    """Parse I/N."""
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not I/N, such as 2/3, with I from 1 to N and N at most {MAX_SHARDS}"
        )
    return int(found[1]), int(found[2])


def take_shard(
    folders: list[Path], index: int, count: int, *, by_time: bool
) -> tuple[list[Path], Shard]:
    """The folders of one shard, and the plan of all shards."""
    shards = assign_shards(estimate_costs(folders, by_time=by_time), count)
    plan = [_ids(shard) for shard in shards]
    return [cost.folder for cost in shards[index - 1]], Shard(index=index, plan=plan)


def _ids(shard: list[TaskCost]) -> list[str]:
    return [cost.folder.name for cost in shard]
