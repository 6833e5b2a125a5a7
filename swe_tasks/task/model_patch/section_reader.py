"""Read the change in one section of a model's patch."""

from dataclasses import replace

from swe_tasks.errors import HunkCountError, PatchError

from ..apply import PatchedTree
from ..apply_hunks import apply_hunks
from ..patch import Section, read_change, stray_hunk_error
from ..patch_lines import PatchLines
from .last_hunk import Ending, read_last_hunk
from .pieces import Piece
from .trailing_text import has_text


def read_section(piece: Piece, tree: PatchedTree, name: str) -> Ending:
    """The section and the notes after it. A malformed one has a `fault`, so it can be dropped."""
    try:
        return _read(piece, tree, name)
    except PatchError as error:
        return Ending(replace(piece.section, fault=error), [])


def _read(piece: Piece, tree: PatchedTree, name: str) -> Ending:
    """Read it as a task's own patch, and look at the last hunk again only if that goes wrong."""
    try:
        ending = _read_strictly(piece, piece.body, name)
    except HunkCountError as error:
        if error.line and (loose_ending := _read_loosely(piece, error.line, tree, name)):
            return loose_ending
        raise
    section, rest = ending
    if not section.hunks:
        return ending
    fits = _fits(section, tree, name)
    if fits and not has_text(rest) and not _has_lost_cr(piece):
        return ending
    last_line = section.hunks[-1].line
    if loose_ending := _read_loosely(piece, last_line, tree, name):
        return loose_ending
    if fits and has_text(rest):
        cause = "the hunk header counts fewer lines than may be meant: code follows the hunk"
        raise HunkCountError(cause, "Regenerate it with git diff.", file=name, line=last_line)
    return ending  # if it does not fit, applying it will say why


def _read_strictly(piece: Piece, body: bytes, name: str) -> Ending:
    section = replace(piece.section, hunks=[])
    lines = PatchLines(body, name, piece.body_line)
    read_change(lines, section, piece.headers)
    first_number = lines.number
    rest = lines.take_rest()
    _refuse_stray_hunk(rest, first_number, name)
    return Ending(section, rest)


def _read_loosely(piece: Piece, hunk_line: int, tree: PatchedTree, name: str) -> Ending | None:
    """Read the section, taking the hunk that starts on `hunk_line` as its last."""
    last_hunk = piece.body.split(b"\n", hunk_line - piece.body_line)[-1]
    if b"\n@@" in last_hunk:
        return None
    # A hunk that changes nothing stands in for it, so that a section of one hunk is complete.
    earlier = piece.body[: -len(last_hunk)] + b"@@ -0,0 +0,0 @@\n"
    section = _read_strictly(piece, earlier, name).section
    section.hunks.pop()
    try:
        data = tree.old_file(piece.section).data
    except PatchError:
        data = b""  # as for the new file of a plain diff
    return read_last_hunk(PatchLines(last_hunk, name, hunk_line), section, data)


def _fits(section: Section, tree: PatchedTree, name: str) -> bool:
    try:
        apply_hunks(section, tree.old_file(section).data, name)
    except PatchError:
        return False
    return True


def _has_lost_cr(piece: Piece) -> bool:
    """Whether the last line may have been stripped of a CRLF, and not only of its LF."""
    return not piece.body.endswith(b"\n") and b"\r\n" in piece.body


def _refuse_stray_hunk(lines: list[bytes], first_number: int, name: str) -> None:
    for number, line in enumerate(lines, first_number):
        if line.startswith(b"@@ -"):
            raise stray_hunk_error(name, number)
