"""Tasks that repeat an earlier one."""

import hashlib
from collections.abc import Hashable

from ..folder import MANIFEST, SOLUTION, Task
from ..manifest import Manifest
from ..patch import Patch
from .findings import Finding, error, warning


class Duplicates:
    def __init__(self) -> None:
        self._first: dict[Hashable, str] = {}

    def check(self, task: Task, manifest: Manifest | None, solution: Patch | None) -> list[Finding]:
        def earlier(key: Hashable, name: str = task.id) -> str | None:
            first = self._first.get(key)
            self._first.setdefault(key, name)
            return first

        pr = manifest and manifest.source.pr and (manifest.repo.lower(), manifest.source.pr)
        same_id = earlier(task.id.lower(), str(task.folder))
        same_pr = pr and earlier(pr)
        same_fix = solution and solution.sections and earlier(_fingerprint(solution))
        if same_id:
            return [error("duplicate", MANIFEST, f"{same_id} has the same id. Rename one folder.")]
        if same_fix:
            return [warning("duplicate", SOLUTION, f"{same_fix} has the same solution. Keep one.")]
        if same_pr:
            message = f"{same_pr} comes from the same pull request. Keep one, unless they split it."
            return [warning("duplicate", MANIFEST, message)]
        return []


def _fingerprint(patch: Patch) -> bytes:
    """The same for the same change, whatever its context, line numbers and spacing."""
    digest = hashlib.sha256()
    for section in sorted(patch.sections, key=lambda section: section.path):
        digest.update(ascii(section.paths).encode() + section.binary)
        for mark in (b"-", b"+"):
            lines = b"".join(line for hunk in section.hunks for line in hunk.marked(mark))
            digest.update(mark + b"".join(lines.split()))
    return digest.digest()
