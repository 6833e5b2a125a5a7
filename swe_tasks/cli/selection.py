"""Which tasks a call is about. `matrix` and `verify` must agree on it."""

import argparse
import re
from pathlib import Path

from ..pipeline.changes import changed_since
from ..pipeline.entries import Shard
from ..pipeline.shards import MAX_SHARDS, divide, weigh
from ..task.discover import find_tasks


def add_changed_since(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--changed-since",
        metavar="REV",
        help="only tasks changed since HEAD branched off REV; all of them if the tool has changed",
    )


def select(args: argparse.Namespace) -> list[Path]:
    folders = find_tasks(args.tasks)
    return folders if args.changed_since is None else changed_since(args.changed_since, folders)


def shard_argument(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not I/N, such as 2/3, with I from 1 to N and N at most {MAX_SHARDS}"
        )
    return int(found[1]), int(found[2])


def take_shard(
    folders: list[Path], index: int, count: int, *, by_time: bool
) -> tuple[list[Path], Shard]:
    shards = divide(weigh(folders, by_time=by_time), count)
    plan = [[load.folder.name for load in shard] for shard in shards]
    return [load.folder for load in shards[index - 1]], Shard(index=index, plan=plan)
