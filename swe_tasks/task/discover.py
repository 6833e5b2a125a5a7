"""From the `TASK` arguments to task folders."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path

from ..cache import bundled
from ..errors import TaskError, UsageError
from .folder import MANIFEST, Task


def default_set() -> Path:
    return Path("tasks") if Path("tasks").is_dir() else bundled("tasks")


def find_tasks(names: Iterable[str | os.PathLike[str]] = ()) -> list[Path]:
    """Each name is a task folder, a folder of them, or an id or PR number in the default set."""
    found: dict[Path, None] = {}
    for name in list(names) or [default_set()]:
        folders = _under(Path(name)) if os.path.isdir(name) else [_by_name(os.fspath(name))]
        found.update(dict.fromkeys(Path(os.path.abspath(folder)) for folder in folders))
    return list(found)


def _under(folder: Path) -> list[Path]:
    tasks = [folder] if Task.is_at(folder) else sorted(filter(Task.is_at, folder.iterdir()))
    if not tasks:
        raise UsageError(
            f"{folder} holds no task. Name a folder that has a {MANIFEST}, or a folder of such."
        )
    return tasks


def _by_name(name: str) -> Path:
    if os.path.isfile(name):
        raise UsageError(f"{name} is a file. Name the task's folder.")
    known = {path.name: path for path in sorted(filter(Task.is_at, default_set().iterdir()))}
    wanted = name.lower().removeprefix("#")
    matches = (
        [id for id in known if id.lower() == wanted]
        or [id for id in known if id.lower().endswith(f"-{wanted}")]
        or [id for id, path in known.items() if wanted.isdigit() and _pr(path) == wanted]
    )
    if len(matches) == 1:
        return known[matches[0]]
    if matches:
        raise UsageError(f"{name} fits several tasks: {', '.join(matches)}. Give a whole id.")
    close = difflib.get_close_matches(name, known, n=1)
    remedy = f"Did you mean {close[0]}?" if close else "`swe-tasks list` shows its tasks."
    raise UsageError(f"{name} is neither a folder nor a task in {default_set()}. {remedy}")


def _pr(folder: Path) -> str | None:
    try:
        return str(Task(folder).manifest.source.pr)
    except TaskError:
        return None
