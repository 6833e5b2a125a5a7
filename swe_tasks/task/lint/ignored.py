"""Files of a task that git would leave behind, so that a clone holds another task."""

import os
from collections.abc import Iterator
from pathlib import Path

from swe_tasks.task.folder import BASE, LOCK, MANIFEST, SCRIPT, SOLUTION, TEST_PATCH, Task
from swe_tasks.text import count

from .findings import Finding, warning


def check_ignored(task: Task) -> Iterator[Finding]:
    """Warn once if git ignores any file that defines the task."""
    ignored = _ignored_files(task.folder)
    if MANIFEST in ignored:
        return  # a task that is ignored as a whole is not meant to be committed
    defining = {LOCK, SCRIPT, SOLUTION, TEST_PATCH}
    defining.update(f"{BASE}/{path}" for path in task.base)
    lost = sorted(ignored & defining)
    if not lost:
        return
    first, *others = lost
    which = "it"
    if others:
        which = f"it and {count(len(others), 'more file')} of the task"
    message = f"git ignores {which}, so a clone would differ. Delete it, or `git add -f` it."
    yield warning("ignored-by-git", first, message)


def _ignored_files(folder: Path) -> set[str]:
    """The untracked files under `folder` that git ignores. Outside a repository there are none."""
    if not any((parent / ".git").exists() for parent in (folder, *folder.parents)):
        return set()
    from swe_tasks.task.git import Git  # slow to import

    listing = Git(folder).ls_files(
        "--others",
        "--ignored",
        "--exclude-standard",
        "-z",
        with_exceptions=False,
        stdout_as_string=False,
    )
    return {os.fsdecode(name) for name in listing.split(b"\0") if name}
