"""`swe-tasks list`."""

import argparse
from typing import TypedDict

from ..errors import TaskError
from ..task.discover import find_tasks
from ..task.folder import Task
from .arguments import add_json, add_tasks
from .terminal import console, print_json, status, table


class _Row(TypedDict):
    id: str
    recorded: str
    build: str
    wheel: str
    title: str


def configure(parser: argparse.ArgumentParser) -> None:
    add_tasks(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    rows = [_describe(Task(folder)) for folder in find_tasks(args.tasks)]
    if args.json:
        print_json(tasks=rows)
    else:
        cells = ((r["id"], status(r["recorded"]), r["build"], r["wheel"], r["title"]) for r in rows)
        console().print(table(["Task", "Recorded", "Build", "Wheel", "Title"], cells))
    return 0


def _describe(task: Task) -> _Row:
    try:
        manifest, current = task.manifest, task.current_evidence
    except TaskError as error:
        return _Row(id=task.id, recorded="unreadable", build="", wheel="", title=str(error))
    recorded = current.verdict if current else "stale" if task.evidence else "none"
    build, wheel = manifest.runtime.build, manifest.wheel or ""
    return _Row(id=task.id, recorded=recorded, build=build, wheel=wheel, title=manifest.title)
