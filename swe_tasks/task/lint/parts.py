"""Read a task part by part, so that one which can't be read does not hide the others' faults."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from swe_tasks.errors import PatchError, TaskError
from swe_tasks.task.folder import (
    BASE,
    BRIEF_INSTRUCTION,
    EVIDENCE,
    INSTRUCTION,
    LOCK,
    MANIFEST,
    SCRIPT,
    SOLUTION,
    TEST_PATCH,
    Task,
)
from swe_tasks.task.origins import commit_archive
from swe_tasks.task.snapshot import Snapshot

from .findings import Finding, from_exception

_Part = TypeVar("_Part")


class TaskParts:
    """A task's parts. One that can't be read is None, and has an error in `findings`."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.findings: list[Finding] = []
        self.manifest = self._read(MANIFEST, lambda: task.manifest)
        self.instructions: dict[str, str] = {}  # by file
        for name in (INSTRUCTION, BRIEF_INSTRUCTION):
            text = self._read(name, partial(self._instruction, name))
            if text is not None:
                self.instructions[name] = text
        self.test_patch = self._read(TEST_PATCH, lambda: task.test_patch)
        self.solution = self._read(SOLUTION, lambda: task.solution)
        self.script = self._read(SCRIPT, lambda: task.script)
        self.lock = self._read(LOCK, lambda: task.lock)
        self.snapshot = self._read(BASE, self._snapshot_at_hand) or Snapshot(None, {})
        # A malformed patch still has its bytes, so the task still has a digest.
        self.is_readable = not any(finding.code == "bad-task" for finding in self.findings)
        self.has_stale_evidence = bool(self._read(EVIDENCE, self._is_evidence_stale))

    @property
    def fail_to_pass(self) -> list[str]:
        """The recorded F2P tests. There are none if the evidence is absent or can't be read."""
        try:
            evidence = self._task.evidence
        except (TaskError, OSError):
            return []
        return evidence.fail_to_pass if evidence else []

    @property
    def has_whole_snapshot(self) -> bool:
        """Whether `snapshot` has all its files: the task has no origin, or the cache holds it."""
        if not (self.manifest and self.is_readable):
            return False
        origin = self.manifest.snapshot
        has_origin = bool(origin.wheel or origin.git or origin.needs_source)
        return not has_origin or self.snapshot.archive is not None

    def _read(self, file: str, read_part: Callable[[], _Part]) -> _Part | None:
        try:
            return read_part()
        except PatchError as raised:
            self.findings.append(from_exception("malformed-patch", file, raised))
        except (TaskError, OSError) as raised:
            self.findings.append(from_exception("bad-task", file, raised))
        return None

    def _instruction(self, name: str) -> str | None:
        if name == BRIEF_INSTRUCTION and not self._task.has(name):
            return None
        return self._task.text(name)

    def _snapshot_at_hand(self) -> Snapshot:
        """base/, over the origin's commit if the cache has that."""
        if self.manifest and self.manifest.snapshot.commit:
            archive = commit_archive(self.manifest.snapshot.commit)
            if archive.exists():
                return Snapshot(archive, self._task.base)
        return Snapshot(None, self._task.base)

    def _is_evidence_stale(self) -> bool:
        evidence = self._task.evidence
        if evidence is None or not self.is_readable:
            return False
        return self._task.current_evidence is None
