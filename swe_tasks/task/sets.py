"""What holds for a set of tasks as a whole: its version and its splits."""

from pathlib import Path

from swe_tasks.errors import TaskError, UsageError
from swe_tasks.harness.contract.hashing import content_hash

from .folder import BRIEF_INSTRUCTION, Task

_VERSION_DIGITS = 12


def set_version(folders: list[Path]) -> str:
    """A short hash of the tasks' ids and contents. Any change that can move a score changes it."""
    contents = []
    for folder in folders:
        task = Task(folder)
        try:
            parts = [task.id, task.digest]
            if task.has(BRIEF_INSTRUCTION):  # no verdict depends on it, so the digest lacks it
                parts.append(task.text(BRIEF_INSTRUCTION).rstrip())
        except (TaskError, OSError):
            continue  # it can't be graded
        contents.append(parts)
    return content_hash("", sorted(contents))[:_VERSION_DIGITS]


def in_split(folders: list[Path], split: str | None) -> list[Path]:
    """The tasks of one split, or all for None. One that can't be read stays, to be reported."""
    if split is None:
        return folders
    chosen = []
    for folder in folders:
        try:
            if Task(folder).manifest.source.split != split:
                continue
        except (TaskError, OSError):
            pass
        chosen.append(folder)
    if not chosen:
        raise UsageError(f"none of these tasks is in the split `{split}`. Leave out --split.")
    return chosen
