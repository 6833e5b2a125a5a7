"""What the rows on Paddle share: warm environments, a bare import, and patches that are new."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path

from swe_tasks import cache
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.runners.names import RunnerName
from swe_tasks.task.folder import Task

from .measure import median

TASKS = cache.bundled("tasks")


def bundled(number: str) -> Path:
    return TASKS / f"PaddlePaddle__Paddle-{number}"


def warm(runner: RunnerName, folders: list[Path]) -> None:
    """Install the tasks' environments, and compile their solutions."""
    with Session(runner) as session:

        def warm_one(folder: Path) -> None:
            prepared = PreparedTask(Task(folder), session)
            session.runner.prepare(prepared.environment, prepared.progress)
            fix = prepared.apply(prepared.task.solution)
            if prepared.manifest.traits.prebuilds:
                prepared.submit(prepared.job("fixed", fix, [])).result()

        list(session.map_unordered(warm_one, folders))


def python_of(prepared: PreparedTask) -> Path:
    """The interpreter of a task's local environment."""
    prepared.session.runner.prepare(prepared.environment, prepared.progress)
    return cache.path("environments", prepared.environment.key, "bin/python")


def bare_import(folder: Path) -> float:
    """The seconds of `import paddle` on a task's wheel, outside any container."""
    with Session("local") as session:
        return median(3, python_of(PreparedTask(Task(folder), session)), "-c", "import paddle")


def edited_solution(prepared: PreparedTask, paths: Iterable[str]) -> str:
    """The solution as a patch, with a comment that no cache has seen at the end of some files."""
    edited = set(paths)
    sections = []
    for path, file in prepared.apply(prepared.task.solution).changes.items():
        old = prepared.snapshot.get(path)
        before = old.data.decode() if old else ""
        after = file.data.decode() if file else ""
        if file and path in edited:
            mark = "#" if path.endswith(".py") else "//"
            after += f"{mark} {os.urandom(8).hex()}\n"
        names = [f"a/{path}" if old else os.devnull, f"b/{path}" if file else os.devnull]
        lines = [text.splitlines(keepends=True) for text in (before, after)]
        sections += difflib.unified_diff(*lines, *names)
    return "".join(sections)
