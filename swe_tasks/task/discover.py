"""From the `TASK` arguments to task folders."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path

from swe_tasks.cache import bundled
from swe_tasks.errors import TaskError, UsageError

from .folder import MANIFEST, Task


def default_set() -> Path:
    """The folder of tasks that applies if none is named: ./tasks, or else the bundled ones."""
    return Path("tasks") if Path("tasks").is_dir() else bundled("tasks")


def find_tasks(names: Iterable[str | os.PathLike[str]] = ()) -> list[Path]:
    """The absolute folders of the named tasks, each once. Without a name, the default set's.

    Each name is a task folder, a folder of them, or an id or PR number in the default set.
    """
    folders = []
    for name in list(names) or [default_set()]:
        if os.path.isdir(name):
            folders += _tasks_at(Path(name))
        else:
            folders.append(_task_named(os.fspath(name)))
    return list(dict.fromkeys(Path(os.path.abspath(folder)) for folder in folders))


def _tasks_at(folder: Path) -> list[Path]:
    """The task that `folder` is, or else those that it holds."""
    if Task.is_at(folder):
        return [folder]
    tasks = _tasks_inside(folder)
    if not tasks:
        raise UsageError(
            f"{folder} holds no task. Name a folder that has a {MANIFEST}, or a folder of such."
        )
    return tasks


def _tasks_inside(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if Task.is_at(path))


def _task_named(name: str) -> Path:
    """The one task of the default set that `name` stands for."""
    if os.path.isfile(name):
        raise UsageError(f"{name} is a file. Name the task's folder.")
    folders = {folder.name: folder for folder in _tasks_inside(default_set())}
    matches = _matching_ids(name, folders)
    if len(matches) == 1:
        return folders[matches[0]]
    if matches:
        raise UsageError(f"{name} fits several tasks: {', '.join(matches)}. Give a whole id.")
    close = difflib.get_close_matches(name, folders, n=1)
    remedy = f"Did you mean {close[0]}?" if close else "`swe-tasks list` shows its tasks."
    raise UsageError(f"{name} is neither a folder nor a task in {default_set()}. {remedy}")


def _matching_ids(name: str, folders: dict[str, Path]) -> list[str]:
    """The ids that are `name`, or else end in it, or else have it as their pull request."""
    wanted = name.lower().removeprefix("#")
    matches = [task_id for task_id in folders if task_id.lower() == wanted]
    if not matches:
        matches = [task_id for task_id in folders if task_id.lower().endswith(f"-{wanted}")]
    if not matches and wanted.isdigit():
        matches = [task_id for task_id in folders if _pr_number(folders[task_id]) == wanted]
    return matches


def _pr_number(folder: Path) -> str | None:
    try:
        return str(Task(folder).manifest.source.pr)
    except TaskError:
        return None
