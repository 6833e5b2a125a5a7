"""Whether the tests that a patch adds or changes can prove anything."""

import re
from collections.abc import Iterator
from dataclasses import replace
from textwrap import dedent

from ...errors import PatchError
from ...harness.commands import DEFINES_TESTS
from ..apply import apply_patch
from ..folder import TEST_PATCH
from ..patch import Hunk, Patch, Section
from ..snapshot import Snapshot
from .findings import Code, Finding, error, warning
from .reading import Module

_TEST = re.compile(rb"\+([ \t]*)(async +)?def +test")
_MESSAGES: dict[Code, str] = {
    "no-assertion": "{} asserts nothing, so any code that doesn't raise passes it. "
    "Assert the result.",
    "source-text-test": "{} only reads source text, so it would reject another correct fix. "
    "Run the code, and assert what it does.",
}


def check_tests(patch: Patch, snapshot: Snapshot) -> Iterator[Finding]:
    """A weak test is a warning beside a sound one, and an error where the patch has no other."""
    weak: list[tuple[Code, str, int]] = []
    has_sound = False
    for section in patch.sections:
        if not (section.new and section.new.endswith(".py") and section.hunks):
            continue
        try:
            before, after, is_whole = _versions(patch, section, snapshot)
        except SyntaxError as raised:
            # A file without tests may be a test's data, and broken on purpose.
            if any(DEFINES_TESTS.search(b"".join(hunk.side(b"+"))) for hunk in section.hunks):
                message = f"{section.new}:{raised.lineno} can't be parsed: {raised.msg}. Mend it."
                yield warning("test-syntax", TEST_PATCH, message, section.line)
            continue
        has_sound |= not is_whole or bool(after.heirs - before.heirs)
        for name in after.changed_tests(before):
            code = after.weakness(name, is_whole=is_whole)
            has_sound |= code is None
            if code:
                weak.append((code, f"{section.new}::{name}", _line_of(name, section)))
    for code, test, line in weak:
        kind = warning if has_sound else error
        yield kind(code, TEST_PATCH, _MESSAGES[code].format(test), line)


def _versions(patch: Patch, section: Section, snapshot: Snapshot) -> tuple[Module, Module, bool]:
    """The file before and after. Without the file, the tests that the patch shows in full."""
    old = snapshot.get(section.old) if section.old else None
    try:
        new = apply_patch(replace(patch, sections=[section]), snapshot).get(section.path)
    except PatchError:
        shown = (test for hunk in section.hunks for test in _added_tests(hunk))
        return Module(""), Module("\n".join(filter(Module.parses, shown))), False
    before = old.data if old and Module.parses(old.data) else b""
    return Module(before), Module(new.data if new else before), True


def _added_tests(hunk: Hunk) -> Iterator[str]:
    lines = [line for line in hunk.lines if not line.startswith(b"-")]
    for start, line in enumerate(lines):
        if header := _TEST.match(line):
            outside = re.compile(rb".[ \t]{0,%d}[^\s)#]" % len(header[1]))
            ends = (at for at in range(start + 1, len(lines)) if outside.match(lines[at]))
            body = lines[start : next(ends, None)]
            if all(line.startswith(b"+") or not line.strip() for line in body):
                yield dedent(b"".join(line[1:] for line in body).decode(errors="replace"))


def _line_of(name: str, section: Section) -> int:
    """The header of the hunk that defines the test, or else of the file."""
    wanted = f"def {name.rpartition('::')[2]}(".encode()
    hunks = (hunk for hunk in section.hunks if any(wanted in line for line in hunk.lines))
    return next((hunk.line for hunk in hunks), section.line)
