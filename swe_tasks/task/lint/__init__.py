"""Find a task's faults by reading it: nothing is run, and nothing is downloaded."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from swe_tasks.task.folder import EVIDENCE, INSTRUCTION, MANIFEST, Task

from .changed_modules import changed_modules
from .duplicates import Duplicates
from .findings import Finding, error
from .givens import Givens
from .ignored import check_ignored
from .instruction import check_instruction
from .parts import TaskParts
from .patches import check_applies, check_selection, check_solution
from .pointers import check_hashes, check_test_ids
from .unstated_messages import check_messages
from .unstated_names import check_names
from .weak_tests import check_tests

__all__ = ["Finding", "lint_tasks"]


def lint_tasks(folders: Iterable[Path]) -> Iterator[tuple[str, list[Finding]]]:
    """Each task's id and findings, errors first. A duplicate names the task that came before it."""
    duplicates = Duplicates()
    for folder in folders:
        task = Task(folder)
        findings = _lint(task, duplicates)
        yield task.id, sorted(findings, key=lambda finding: finding.severity)


def _lint(task: Task, duplicates: Duplicates) -> list[Finding]:
    """Run each check for which the task has the parts."""
    parts = TaskParts(task)
    findings = list(parts.findings)
    if parts.has_stale_evidence:
        message = "The task has changed since this was recorded. Run `swe-tasks verify --record`."
        findings.append(error("stale-evidence", EVIDENCE, message))
    if parts.is_readable:
        findings += check_ignored(task)
    if parts.manifest and parts.manifest.snapshot.needs_source:
        findings.append(error("needs-source", MANIFEST, parts.manifest.snapshot.needs_source))
    findings += _check_patches(parts)
    for name, text in parts.instructions.items():
        # A fault of the tests is named once, though both instructions may leave it unexcused.
        findings += [found for found in _check_text(name, text, parts) if found not in findings]
    findings += duplicates.check(task, parts.manifest, parts.solution)
    return findings


def _check_text(name: str, text: str, parts: TaskParts) -> Iterator[Finding]:
    """Check the instruction in the file `name`."""
    findings = list(check_instruction(text, parts.manifest, parts.solution, parts.test_patch))
    with contextlib.suppress(RecursionError, ValueError):
        findings += _check_against_tests(text, parts)
    for finding in findings:
        yield finding.model_copy(update={"file": name}) if finding.file == INSTRUCTION else finding


def _check_against_tests(instruction: str, parts: TaskParts) -> Iterator[Finding]:
    """Find what the instruction gives away, and what the tests need and it leaves out."""
    patches = [patch for patch in (parts.test_patch, parts.solution) if patch]
    yield from check_hashes(instruction, patches)
    if not (parts.test_patch and parts.solution):
        return
    tests = changed_modules(parts.test_patch, parts.snapshot)
    code = changed_modules(parts.solution, parts.snapshot)
    yield from check_test_ids(instruction, tests, code, parts.fail_to_pass)
    givens = Givens(instruction, parts.snapshot, patches)
    yield from check_names(tests, code, parts.solution, givens)
    yield from check_messages(tests, code, parts.solution, givens)


def _check_patches(parts: TaskParts) -> Iterator[Finding]:
    source_paths = parts.manifest.tests.source_paths if parts.manifest else []
    for patch in (parts.test_patch, parts.solution):
        if patch:
            yield from check_applies(
                patch, parts.snapshot, source_paths, is_whole=parts.has_whole_snapshot
            )
    if parts.solution:
        yield from check_solution(parts.solution, parts.test_patch, source_paths)
    if parts.test_patch and parts.test_patch.sections:
        yield from check_selection(parts.test_patch, parts.script, parts.snapshot)
        # Python parses code that is too deep to walk, and numbers that are too long to print.
        with contextlib.suppress(RecursionError, ValueError):
            yield from check_tests(parts.test_patch, parts.snapshot)
