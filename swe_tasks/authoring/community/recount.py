"""`import --recount`: make hunk headers agree with the lines that follow them."""

import re

_HEADER = rb"^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@(.*\n)"
_BODY_LINE = rb"[ +\\-].*(?:\n|\Z)|\r?\n"
# Both of these end a hunk, though they start like a removed line.
_NEXT_FILE = rb"--- .*\n\+\+\+ .*\n@@"
_MAIL_SIGNATURE = rb"-- ?\r?\n[^ +\\@\r\n-](?!iff )|-- \s*\Z"
_HUNK = re.compile(
    rb"%b((?:(?!%b|%b)(?:%b))*)" % (_HEADER, _NEXT_FILE, _MAIL_SIGNATURE, _BODY_LINE), re.MULTILINE
)


def recount(patch: bytes) -> bytes:
    """The patch with the right line counts in each hunk's header."""
    return _HUNK.sub(_recount_hunk, patch)


def _recount_hunk(hunk: re.Match[bytes]) -> bytes:
    old_start, new_start, heading, body = hunk.groups()
    old_count = 0
    new_count = 0
    for line in body.rstrip(b"\r\n").split(b"\n"):
        if line.startswith(b"\\"):  # "\ No newline at end of file"
            continue
        if not line.startswith(b"+"):
            old_count += 1
        if not line.startswith(b"-"):
            new_count += 1
    header = b"@@ -%b,%d +%b,%d @@" % (old_start, old_count, new_start, new_count)
    return header + heading + body
