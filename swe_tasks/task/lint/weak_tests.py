"""Whether the tests that a patch adds or changes can prove anything."""

import re
from collections.abc import Iterator
from dataclasses import replace
from textwrap import dedent
from typing import NamedTuple

from swe_tasks.errors import PatchError
from swe_tasks.harness.policy.invocations import DEFINES_TESTS
from swe_tasks.task.apply import apply_patch
from swe_tasks.task.folder import TEST_PATCH
from swe_tasks.task.patch import Hunk, Patch, Section
from swe_tasks.task.snapshot import Snapshot

from .findings import Code, Finding, error, warning
from .syntax import Module, parses
from .weakness import find_weakness

_ADDED_TEST = re.compile(rb"\+(?P<indent>[ \t]*)(async +)?def +test")
_MESSAGES: dict[Code, str] = {
    "no-assertion": "{} asserts nothing, so any code that doesn't raise passes it. "
    "Assert the result.",
    "source-text-test": "{} only reads source text, so it would reject another correct fix. "
    "Run the code, and assert what it does.",
}


class _Versions(NamedTuple):
    """A test file before and after the patch."""

    before: Module
    after: Module
    is_whole: bool  # if not, `after` holds only the tests that the patch shows in full

    @property
    def may_hide_tests(self) -> bool:
        """Whether the patch may change a test that is not in sight, such as an inherited one."""
        if not self.is_whole:
            return True
        return bool(self.after.inheriting_classes - self.before.inheriting_classes)


def check_tests(patch: Patch, snapshot: Snapshot) -> Iterator[Finding]:
    """Find the test files that can't be parsed, and the weak tests.

    A weak test is a warning beside a sound one, and an error where the patch has no other.
    """
    weak_tests: list[tuple[Code, str, int]] = []
    may_have_sound_test = False
    for section in patch.sections:
        if not (section.new and section.new.endswith(".py") and section.hunks):
            continue
        try:
            versions = _read_versions(patch, section, snapshot)
        except SyntaxError as raised:
            if _shows_tests(section):  # any other file may be a test's data, and broken on purpose
                message = f"{section.new}:{raised.lineno} can't be parsed: {raised.msg}. Mend it."
                yield warning("test-syntax", TEST_PATCH, message, section.line)
            continue
        if versions.may_hide_tests:
            may_have_sound_test = True
        for name in versions.after.changed_tests(versions.before):
            code = find_weakness(versions.after, name, is_whole=versions.is_whole)
            if code:
                weak_tests.append((code, f"{section.new}::{name}", _line_in_patch(name, section)))
            else:
                may_have_sound_test = True
    report = warning if may_have_sound_test else error
    for code, test, line in weak_tests:
        yield report(code, TEST_PATCH, _MESSAGES[code].format(test), line)


def _shows_tests(section: Section) -> bool:
    return any(DEFINES_TESTS.search(b"".join(hunk.side(b"+"))) for hunk in section.hunks)


def _read_versions(patch: Patch, section: Section, snapshot: Snapshot) -> _Versions:
    """Parse the section's file. Raises `SyntaxError` if it is broken after the patch."""
    try:
        changes = apply_patch(replace(patch, sections=[section]), snapshot)
    except PatchError:
        return _versions_from_hunks(section.hunks)
    old_file = snapshot.get(section.old) if section.old else None
    old_source = old_file.data if old_file and parses(old_file.data) else b""
    new_file = changes.get(section.path)
    new_source = new_file.data if new_file else old_source
    return _Versions(Module(old_source), Module(new_source), is_whole=True)


def _versions_from_hunks(hunks: list[Hunk]) -> _Versions:
    """What can be told of a file that is not at hand, or that the hunks don't fit."""
    tests = []
    for hunk in hunks:
        tests += [source for source in _added_tests(hunk) if parses(source)]
    return _Versions(Module(""), Module("\n".join(tests)), is_whole=False)


def _added_tests(hunk: Hunk) -> Iterator[str]:
    """The source of each test function that the hunk adds as a whole."""
    lines = [line for line in hunk.lines if not line.startswith(b"-")]
    for start, line in enumerate(lines):
        header = _ADDED_TEST.match(line)
        if not header:
            continue
        end = _end_of_function(lines, start, indent=len(header["indent"]))
        function = lines[start:end]
        if all(line.startswith(b"+") or not line.strip() for line in function):
            source = b"".join(line[1:] for line in function)
            yield dedent(source.decode(errors="replace"))


def _end_of_function(lines: list[bytes], start: int, indent: int) -> int:
    """The index of the first of a hunk's lines after the function whose `def` is at `start`."""
    # After the hunk's mark comes code that is no deeper than the `def`. A comment does not
    # count, nor does the bracket that closes the arguments.
    outside = re.compile(rb".[ \t]{0,%d}[^\s)#]" % indent)
    for index in range(start + 1, len(lines)):
        if outside.match(lines[index]):
            return index
    return len(lines)


def _line_in_patch(name: str, section: Section) -> int:
    """The line of the header of the hunk that defines the test, or else of the section."""
    function = name.rpartition("::")[2]
    definition = f"def {function}(".encode()
    for hunk in section.hunks:
        if any(definition in line for line in hunk.lines):
            return hunk.line
    return section.line
