"""Whether the two patches fit the snapshot, and each keeps to its own side."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from swe_tasks.errors import PatchError
from swe_tasks.harness.policy.invocations import DEFINES_TESTS, TEST_FILE
from swe_tasks.harness.policy.protected_files import is_protected
from swe_tasks.task.apply import apply_patch
from swe_tasks.task.folder import SCRIPT, SOLUTION, TEST_PATCH
from swe_tasks.task.patch import Patch, Section
from swe_tasks.task.snapshot import Snapshot

from .findings import Finding, error, from_exception, warning

_CALLS_PYTHON = re.compile(r"^[^#\n]*(py\.?test|unittest|python)", re.MULTILINE | re.IGNORECASE)


def check_applies(
    patch: Patch, snapshot: Snapshot, source_paths: Collection[str], *, is_whole: bool
) -> Iterator[Finding]:
    """Find a patch that is empty or does not fit.

    Of a snapshot that is not whole, only the files at hand are tried.
    """
    if not patch.sections:
        message = "The patch is empty. Write it with git diff, after `git add -N` for new files."
        yield error("empty-patch", patch.name, message)
    sections = []
    for section in patch.sections:
        if patch.name == SOLUTION and is_protected(section.path, (), source_paths):
            continue  # it is never applied, which `check_solution` reports
        if is_whole or snapshot.get(section.old or section.path):
            sections.append(section)
    try:
        apply_patch(replace(patch, sections=sections), snapshot)
    except PatchError as raised:
        yield from_exception("patch-does-not-apply", patch.name, raised)


def check_solution(
    solution: Patch, tests: Patch | None, source_paths: Collection[str]
) -> Iterator[Finding]:
    """Find each section of the solution that changes a protected file."""
    test_files = tests.paths if tests else []
    for section in solution.sections:
        protected = [path for path in section.paths if is_protected(path, test_files, source_paths)]
        if protected:
            message = (
                f"The solution changes {protected[0]}, which belongs to the tests, so that change "
                f"is never applied. Move it to {TEST_PATCH}."
            )
            yield error("solution-edits-tests", SOLUTION, message, section.line)


def check_selection(tests: Patch, script: str | None, snapshot: Snapshot) -> Iterator[Finding]:
    """Find a task that selects no test, by its script or else by its test patch."""
    if script is not None:
        if not _CALLS_PYTHON.search(script):  # only a warning: it may call something that does
            message = (
                "The script calls neither pytest nor Python, and only their tests count. "
                "Have it call `python -m pytest`, `python -m unittest` or `python <test file>`."
            )
            yield warning("no-test", SCRIPT, message)
    elif not any(_may_be_test_file(section, snapshot) for section in tests.sections):
        message = (
            "The patch adds or changes no test file, such as tests/test_x.py. "
            f"Add one, or name the tests to run in {SCRIPT}."
        )
        yield error("no-test", TEST_PATCH, message)


def _may_be_test_file(section: Section, snapshot: Snapshot) -> bool:
    """Whether the section's file is named like a test file, defines tests, or is not at hand."""
    if not (section.new and section.new.endswith(".py")):
        return False
    if TEST_FILE.fullmatch(os.path.basename(section.new)):
        return True
    source = section.marked(b"+")
    if section.old:
        old_file = snapshot.get(section.old)
        if not old_file:
            return True
        source += old_file.data
    return bool(DEFINES_TESTS.search(source))
