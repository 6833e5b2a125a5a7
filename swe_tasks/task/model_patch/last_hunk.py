"""Find where a section's last hunk ends, if notes follow it or its end has been stripped.

Only white space is ever restored, and only as the file has it.
"""

import hashlib
from collections import deque
from dataclasses import replace
from typing import NamedTuple

from swe_tasks.errors import PatchError

from ..apply_hunks import apply_hunks
from ..patch import HUNK_HEADER, Hunk, Section
from ..patch_lines import PatchLines
from ..patched_text import PatchedText, split_lines, with_lf
from .trailing_text import is_notes

_ENDS_TRIED = 16
# What stripping may have taken from the end of an added line.
_WHITE_SPACE = [b" " * count for count in range(41)] + [b"\t" * count for count in range(1, 9)]


class Ending(NamedTuple):
    """A section with its last hunk, and the lines that are no part of it."""

    section: Section
    notes: list[bytes]


class _End(NamedTuple):
    """A place at which the hunk may end."""

    taken: int  # how many lines of the text lie before it
    body_length: int  # and how many of the hunk
    missing: int  # how many lines of context the header counts beyond it


def read_last_hunk(lines: PatchLines, section: Section, data: bytes) -> Ending | None:
    """Add the hunk that starts `lines` to `section`, in the longest reading that fits `data`.

    Returns None if there is no such reading.
    """
    header_line = lines.number
    header = HUNK_HEADER.match(lines.take())
    if not header:
        return None
    text = lines.take_rest()
    body, ends = _read_body(text, int(header["old_count"] or 1), int(header["new_count"] or 1))
    file_lines = split_lines(data)
    for end in reversed(ends):
        notes = text[end.taken :]
        if not is_notes(notes, file_lines):
            continue
        starts = int(header["old_start"]), int(header["new_start"])
        hunk = Hunk(header_line, *starts, body[: end.body_length])
        readings = [_restored(hunk, end.missing, file_lines)]
        if notes and not end.missing:
            readings.insert(0, hunk)  # it may have lost nothing
        for reading in filter(None, readings):
            whole = replace(section, hunks=[*section.hunks, reading])
            try:
                result = apply_hunks(whole, data, lines.name)
            except PatchError:
                continue
            if not end.missing or _is_confirmed(whole, data, result):
                return Ending(whole, notes)
    return None


def _read_body(text: list[bytes], old_left: int, new_left: int) -> tuple[list[bytes], list[_End]]:
    """The lines within the header's counts, and the last places where only context is missing."""
    body: list[bytes] = []
    ends: deque[_End] = deque(maxlen=_ENDS_TRIED)
    has_change = False
    for taken, line in enumerate(text, 1):
        if line in (b"", b"\r"):
            line = b" " + line
        mark = line[:1]
        if mark == b"\\" and body:  # "\ No newline at end of file"
            body[-1] = body[-1].removesuffix(b"\n")
            if ends and ends[-1].body_length == len(body):
                ends.pop()
        elif mark in (b" ", b"+", b"-"):
            old_left -= mark != b"+"
            new_left -= mark != b"-"
            if old_left < 0 or new_left < 0:
                break
            body.append(line + b"\n")
            has_change = has_change or mark != b" "
        else:
            break
        if has_change and old_left == new_left:
            ends.append(_End(taken, len(body), old_left))
    return body, list(ends)


def _restored(hunk: Hunk, missing: int, file_lines: list[bytes]) -> Hunk | None:
    """The hunk with the white space that the file has at its end. None if more is missing."""
    old_side = hunk.side(b"-")
    if missing > len(file_lines):
        return None
    wanted = [line.rstrip() for line in old_side] + [b""] * missing
    if not wanted:
        return hunk
    text = PatchedText([line.rstrip() for line in file_lines])
    start = text.find(wanted, hunk.old_start - 1)
    if start is None:
        return None
    end = start + len(old_side)
    *lines, last = hunk.lines
    if not last.startswith(b"+"):
        last = last[:1] + _ending_like(file_lines[end - 1], lines)
    elif lines and lines[-1].endswith(b"\r\n"):
        last = _ending_like(last, lines)
    blank_lines = [b" " + _ending_like(line, lines) for line in file_lines[end : end + missing]]
    return replace(hunk, lines=[*lines, last, *blank_lines])


def _ending_like(line: bytes, others: list[bytes]) -> bytes:
    """`line` with the ending of the last of `others`. Stripping takes the CR of a CRLF too."""
    if not others or not others[-1].endswith(b"\n"):
        return line
    if others[-1].endswith(b"\r\n"):
        return with_lf(line).replace(b"\n", b"\r\n")
    return with_lf(line)


def _is_confirmed(section: Section, data: bytes, result: bytes) -> bool:
    """Whether the `index` line allows `result`. It gives away a cut in the middle of a line."""
    old_hash, new_hash = section.blob_hashes
    if not old_hash or not _blob_hash(data).startswith(old_hash):
        return True  # it says nothing about this file
    if _blob_hash(result).startswith(new_hash):
        return True
    *earlier, hunk = section.hunks
    last = max(index for index, line in enumerate(hunk.lines) if line.strip())
    if not hunk.lines[last].startswith(b"+"):
        return False
    # The added line may have ended in white space. A mark in its place shows where that is.
    line = hunk.lines[last]
    code = line.rstrip(b"\r\n")
    marked = [*hunk.lines[:last], code + b"\0" + line[len(code) :], *hunk.lines[last + 1 :]]
    hunks = [*earlier, replace(hunk, lines=marked)]
    before, _, after = apply_hunks(replace(section, hunks=hunks), data, "").rpartition(b"\0")
    return any(_blob_hash(before + space + after).startswith(new_hash) for space in _WHITE_SPACE)


def _blob_hash(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
