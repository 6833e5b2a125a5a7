"""Tasks that repeat an earlier one."""

import hashlib
from typing import TypeVar

from swe_tasks.task.folder import MANIFEST, SOLUTION, Task
from swe_tasks.task.manifest import Manifest
from swe_tasks.task.patch import Patch

from .findings import Finding, error, warning

_Key = TypeVar("_Key")


class Duplicates:
    """The first task that was seen with each id, solution and pull request."""

    def __init__(self) -> None:
        self._folder_by_id: dict[str, str] = {}
        self._id_by_solution: dict[bytes, str] = {}
        self._id_by_pr: dict[tuple[str, int], str] = {}

    def check(self, task: Task, manifest: Manifest | None, solution: Patch | None) -> list[Finding]:
        """Remember the task, and return the gravest way in which it repeats another, if any."""
        same_id = _remember(self._folder_by_id, task.id.lower(), str(task.folder))
        same_solution = None
        if solution and solution.sections:
            same_solution = _remember(self._id_by_solution, _fingerprint(solution), task.id)
        same_pr = None
        if manifest and manifest.source.pr:
            pull_request = (manifest.repo.lower(), manifest.source.pr)
            same_pr = _remember(self._id_by_pr, pull_request, task.id)

        if same_id:
            return [error("duplicate", MANIFEST, f"{same_id} has the same id. Rename one folder.")]
        if same_solution:
            message = f"{same_solution} has the same solution. Keep one."
            return [warning("duplicate", SOLUTION, message)]
        if same_pr:
            message = f"{same_pr} comes from the same pull request. Keep one, unless they split it."
            return [warning("duplicate", MANIFEST, message)]
        return []


def _remember(seen: dict[_Key, str], key: _Key, name: str) -> str | None:
    """Return the name that was first seen with `key`. If there is none, keep this one."""
    if key in seen:
        return seen[key]
    seen[key] = name
    return None


def _fingerprint(patch: Patch) -> bytes:
    """A hash of what the patch changes, whatever its context, line numbers and spacing."""
    digest = hashlib.sha256()
    for section in sorted(patch.sections, key=lambda section: section.path):
        digest.update(ascii(section.paths).encode() + section.binary)
        for mark in (b"-", b"+"):
            without_spaces = b"".join(section.marked(mark).split())
            digest.update(mark + without_spaces)
    return digest.digest()
