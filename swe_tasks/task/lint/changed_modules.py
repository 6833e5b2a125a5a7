"""The Python files of a patch, before and after it, as far as they are in sight."""

import ast
from dataclasses import dataclass, replace
from textwrap import dedent

from swe_tasks.errors import PatchError
from swe_tasks.task.apply import apply_patch
from swe_tasks.task.patch import Patch, Section
from swe_tasks.task.snapshot import Snapshot
from swe_tasks.task.syntax_tree import parse_or_empty

_LONGEST_FRAGMENT = 8  # in lines


@dataclass(frozen=True)
class ChangedModule:
    """One file. Unless it `is_whole`, both versions hold only fragments of its hunks."""

    section: Section
    before: ast.Module
    after: ast.Module
    is_whole: bool

    def line_with(self, text: str) -> int:
        """The line in the patch that first adds `text`, or else that of the section."""
        wanted = text.encode(errors="replace")
        for hunk in self.section.hunks:
            for offset, line in enumerate(hunk.lines, 1):
                if line.startswith(b"+") and wanted in line:
                    return hunk.line + offset
        return self.section.line


def changed_modules(patch: Patch, snapshot: Snapshot) -> list[ChangedModule]:
    """The modules that a patch adds or changes."""
    modules = []
    for section in patch.sections:
        if not (section.new and section.new.endswith(".py")):
            continue
        try:
            new_file = apply_patch(replace(patch, sections=[section]), snapshot).get(section.new)
        except PatchError:
            before, after = _fragments(section, b"-"), _fragments(section, b"+")
            modules.append(ChangedModule(section, before, after, is_whole=False))
            continue
        old_file = snapshot.get(section.old) if section.old else None
        before = parse_or_empty(old_file.data if old_file else b"")
        after = parse_or_empty(new_file.data if new_file else b"")
        modules.append(ChangedModule(section, before, after, is_whole=True))
    return modules


def _fragments(section: Section, mark: bytes) -> ast.Module:
    """The statements that can be made out in one side of the hunks, without their nesting."""
    body: list[ast.stmt] = []
    for hunk in section.hunks:
        lines = [line.decode(errors="replace") for line in hunk.side(mark)]
        start = 0
        while start < len(lines):
            statements, length = _first_statement(lines[start : start + _LONGEST_FRAGMENT])
            body += statements
            start += length
    return ast.Module(body, [])


def _first_statement(lines: list[str]) -> tuple[list[ast.stmt], int]:
    """The statement that starts at the first line, if one does, and how many lines to go on."""
    if not lines[0].strip():
        return [], 1
    for length in range(1, len(lines) + 1):
        text = dedent("".join(lines[:length])).rstrip()
        if text.endswith(":"):
            text += " pass"
        elif text.startswith("@"):
            text = text[1:]
        if statements := parse_or_empty(text).body:
            return statements, length
    return [], 1
