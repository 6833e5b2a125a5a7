"""Find a task's faults by reading it: nothing is run, and nothing is downloaded."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from ...errors import PatchError, TaskError
from ..folder import BASE, EVIDENCE, INSTRUCTION, LOCK, MANIFEST, SCRIPT, SOLUTION, TEST_PATCH, Task
from ..manifest import Manifest
from ..origins import commit_archive
from ..snapshot import Snapshot
from .duplicates import Duplicates
from .findings import Code, Finding, error, refusal
from .ignored import check_ignored
from .instruction import check_instruction
from .patches import check_applies, check_selection, check_solution
from .proof import check_tests

__all__ = ["Finding", "lint_tasks"]

_Part = TypeVar("_Part")


def lint_tasks(folders: Iterable[Path]) -> Iterator[tuple[str, list[Finding]]]:
    """Each task's id and findings, errors first. A duplicate names the task that came before it."""
    duplicates = Duplicates()
    for task in map(Task, folders):
        findings = _lint(task, duplicates)
        yield task.id, sorted(findings, key=lambda finding: finding.severity)


def _lint(task: Task, duplicates: Duplicates) -> list[Finding]:
    found: list[Finding] = []

    def read(file: str, part: Callable[[], _Part]) -> _Part | None:
        """A part that can't be read is one finding, and the other parts are still checked."""
        try:
            return part()
        except (TaskError, OSError) as raised:
            code: Code = "malformed-patch" if isinstance(raised, PatchError) else "bad-task"
            found.append(refusal(code, file, raised))
            return None

    manifest = read(MANIFEST, lambda: task.manifest)
    instruction = read(INSTRUCTION, lambda: task.instruction)
    tests = read(TEST_PATCH, lambda: task.test_patch)
    solution = read(SOLUTION, lambda: task.solution)
    script = read(SCRIPT, lambda: task.script)
    read(LOCK, lambda: task.lock)
    snapshot = read(BASE, lambda: _snapshot(task, manifest)) or Snapshot(None, {})
    is_readable = not any(finding.code == "bad-task" for finding in found)
    if read(EVIDENCE, lambda: task.evidence and is_readable and not task.current_evidence):
        message = "The task has changed since this was recorded. Run `swe-tasks verify --record`."
        found.append(error("stale-evidence", EVIDENCE, message))
    if is_readable:
        found += check_ignored(task)
    if manifest and manifest.snapshot.needs_source:
        found.append(error("needs-source", MANIFEST, manifest.snapshot.needs_source))

    is_whole = bool(manifest and is_readable and (snapshot.archive or not _has_origin(manifest)))
    for patch in filter(None, (tests, solution)):
        found += check_applies(patch, snapshot, is_whole=is_whole)
    if solution:
        found += check_solution(solution, tests)
    if tests and tests.sections:
        found += check_selection(tests, script, snapshot)
        # Python parses code that is too deep to walk, and numbers that are too long to print.
        with contextlib.suppress(RecursionError, ValueError):
            found += check_tests(tests, snapshot)
    if instruction is not None:
        found += check_instruction(instruction, manifest, solution, tests)
    return found + duplicates.check(task, manifest, solution)


def _has_origin(manifest: Manifest) -> bool:
    origin = manifest.snapshot
    return bool(origin.wheel or origin.git or origin.needs_source)


def _snapshot(task: Task, manifest: Manifest | None) -> Snapshot:
    """As much of the snapshot as is at hand."""
    commit = manifest.snapshot.commit if manifest else None
    archive = commit_archive(commit) if commit else None
    return Snapshot(archive if archive and archive.exists() else None, task.base)
