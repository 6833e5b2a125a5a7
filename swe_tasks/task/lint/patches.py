"""Whether the two patches fit the snapshot, and each keeps to its own side."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from ...errors import PatchError
from ...harness.commands import DEFINES_TESTS, TEST_FILE
from ...harness.protect import is_protected
from ..apply import apply_patch
from ..folder import SCRIPT, SOLUTION, TEST_PATCH
from ..patch import Patch
from ..snapshot import Snapshot
from .findings import Finding, error, refusal, warning

_HANDS_OVER = re.compile(r"^[^#\n]*(py\.?test|unittest|python)", re.MULTILINE | re.IGNORECASE)


def check_applies(patch: Patch, snapshot: Snapshot, *, is_whole: bool) -> Iterator[Finding]:
    """Of a snapshot that is not whole, only the files at hand are tried."""
    if not patch.sections:
        message = "The patch is empty. Write it with git diff, after `git add -N` for new files."
        yield error("empty-patch", patch.name, message)
    sections = [
        section
        for section in patch.sections
        if (is_whole or snapshot.get(section.old or section.path))
        and not (patch.name == SOLUTION and is_protected(section.path, ()))
    ]
    try:
        apply_patch(replace(patch, sections=sections), snapshot)
    except PatchError as raised:
        yield refusal("patch-does-not-apply", patch.name, raised)


def check_solution(solution: Patch, tests: Patch | None) -> Iterator[Finding]:
    test_files = tests.paths if tests else []
    for section in solution.sections:
        if protected := [path for path in section.paths if is_protected(path, test_files)]:
            message = (
                f"The solution changes {protected[0]}, which belongs to the tests, so that change "
                f"is never applied. Move it to {TEST_PATCH}."
            )
            yield error("solution-edits-tests", SOLUTION, message, section.line)


def check_selection(tests: Patch, script: str | None, snapshot: Snapshot) -> Iterator[Finding]:
    if script is not None:
        if not _HANDS_OVER.search(script):  # it may still call something that does
            message = (
                "The script calls neither pytest nor Python, and only their tests count. "
                "Have it call `python -m pytest`, `python -m unittest` or `python <test file>`."
            )
            yield warning("no-test", SCRIPT, message)
        return
    for section in tests.sections:
        if section.new and section.new.endswith(".py"):
            old = snapshot.get(section.old) if section.old else None
            added = b"".join(line for hunk in section.hunks for line in hunk.marked(b"+"))
            if (
                TEST_FILE.fullmatch(os.path.basename(section.new))
                or (section.old and not old)
                or DEFINES_TESTS.search(added + (old.data if old else b""))
            ):
                return
    message = (
        "The patch adds or changes no test file, such as tests/test_x.py. "
        f"Add one, or name the tests to run in {SCRIPT}."
    )
    yield error("no-test", TEST_PATCH, message)
