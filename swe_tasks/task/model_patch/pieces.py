"""Cut a patch into its sections and name their files, so that a huge one need never be read."""

import re
from dataclasses import dataclass

from ..patch import (
    EXTENDED_HEADER,
    NO_BINARY_DATA,
    Headers,
    Section,
    no_diff_error,
    read_start,
    stray_hunk_error,
)
from ..patch_headers import plain_names
from ..patch_lines import PatchLines

_FILE_NAMES = rb"--- .*\n\+\+\+ .*"
_GIT_START = rb"diff --git .*(?:\n%b)*(?:\n%b)?" % (EXTENDED_HEADER.pattern, _FILE_NAMES)
# `diff -r` has only this one line for a binary file.
_PLAIN_BINARY = rb"Binary files (?P<old>.{1,1100}) and (?P<new>.{1,1100}) differ$"
# The line break in front, in place of a `^`, makes the search many times quicker.
_START = re.compile(
    rb"\n(?:(?P<header>%b|%b(?=\n@@))(?:\nBinary files .*)?|%b)"
    % (_GIT_START, _FILE_NAMES, _PLAIN_BINARY),
    re.MULTILINE,
)
_STRAY_HUNK = re.compile(rb"^@@ -", re.MULTILINE)


@dataclass
class Piece:
    """A section's text, with all that follows it up to the next section."""

    section: Section  # only what its header says
    headers: Headers
    body: bytes  # the lines under the header
    body_line: int

    @property
    def lacks_binary_data(self) -> bool:
        return self.body.startswith(NO_BINARY_DATA)


def split_patch(data: bytes, name: str) -> list[Piece]:
    """The patch's sections. Raises `PatchError` if it has text but none of them."""
    data = b"\n" + data
    starts = list(_START.finditer(data))
    preamble_end = starts[0].start() if starts else len(data)
    if stray := _STRAY_HUNK.search(data, 0, preamble_end):
        raise stray_hunk_error(name, data.count(b"\n", 0, stray.start()))
    if not starts:
        if data.strip():
            raise no_diff_error(data, name)
        return []

    ends = [start.start() + 1 for start in starts[1:]] + [len(data)]
    line = data.count(b"\n", 0, preamble_end + 1)
    pieces = []
    for start, end in zip(starts, ends, strict=True):
        pieces.append(_piece(start, end, name, line))
        line += data.count(b"\n", start.start() + 1, end)
    return pieces


def _piece(start: re.Match[bytes], end: int, name: str, line: int) -> Piece:
    data = start.string
    if not start["header"]:
        old, new = plain_names(b"--- " + start["old"], b"+++ " + start["new"])
        return Piece(Section(line, old, new), {}, data[start.start() + 1 : end], line)
    lines = PatchLines(start["header"], name, line)
    section, headers = read_start(lines)
    return Piece(section, headers, data[start.end("header") + 1 : end], lines.number)
