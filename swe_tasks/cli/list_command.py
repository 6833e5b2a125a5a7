"""`swe-tasks list`."""

import argparse
from typing import TypedDict

from swe_tasks.errors import TaskError
from swe_tasks.task.discover import find_tasks
from swe_tasks.task.folder import Task
from swe_tasks.task.sets import in_split, set_version

from .arguments import add_json, add_split, add_tasks
from .terminal import console, print_json, status, table


class _Row(TypedDict):
    id: str
    recorded: str
    build: str
    wheel: str
    title: str


def configure(parser: argparse.ArgumentParser) -> None:
    add_tasks(parser)
    add_split(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    folders = in_split(find_tasks(args.tasks), args.split)
    rows = [_describe(Task(folder)) for folder in folders]
    if args.json:
        print_json(set_version=set_version(folders), tasks=rows)
    else:
        cells = [_cells(row) for row in rows]
        console().print(table(["Task", "Recorded", "Build", "Wheel", "Title"], cells))
        console().print(f"Version of the set: {set_version(folders)}")
    return 0


def _describe(task: Task) -> _Row:
    try:
        manifest = task.manifest
        recorded = _recorded_verdict(task)
    except TaskError as error:
        return _Row(id=task.id, recorded="unreadable", build="", wheel="", title=str(error))
    return _Row(
        id=task.id,
        recorded=recorded,
        build=manifest.runtime.build,
        wheel=manifest.wheel or "",
        title=manifest.title,
    )


def _recorded_verdict(task: Task) -> str:
    current = task.current_evidence
    if current:
        return current.verdict
    if task.evidence:
        return "stale"
    return "none"


def _cells(row: _Row) -> list[object]:
    return [row["id"], status(row["recorded"]), row["build"], row["wheel"], row["title"]]
