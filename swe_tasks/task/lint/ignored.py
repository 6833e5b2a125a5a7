"""Files of a task that git would leave behind, so that a clone holds another task."""

import os
from collections.abc import Iterator

from ...text import count
from ..folder import BASE, LOCK, MANIFEST, SCRIPT, SOLUTION, TEST_PATCH, Task
from .findings import Finding, warning


def check_ignored(task: Task) -> Iterator[Finding]:
    if not any((folder / ".git").exists() for folder in (task.folder, *task.folder.parents)):
        return
    from ..repository import Git  # slow to import

    listing = Git(task.folder).ls_files(
        *("--others", "--ignored", "--exclude-standard", "-z"),
        with_exceptions=False,
        stdout_as_string=False,
    )
    ignored = set(map(os.fsdecode, listing.split(b"\0")))
    counted = {LOCK, SCRIPT, SOLUTION, TEST_PATCH, *(f"{BASE}/{path}" for path in task.base)}
    # A task that is ignored as a whole is not meant to be committed.
    if MANIFEST not in ignored and (lost := sorted(ignored & counted)):
        more = f" and {count(len(lost) - 1, 'more file')} of the task" * (len(lost) > 1)
        message = f"git ignores it{more}, so a clone would differ. Delete it, or `git add -f` it."
        yield warning("ignored-by-git", lost[0], message)
