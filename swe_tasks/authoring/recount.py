"""`import --recount`: make hunk headers agree with the lines that follow them."""

import re

_HUNK = re.compile(
    rb"^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@(.*\n)"
    # The body ends at the next file's names, or at a mail's signature.
    rb"((?:(?!--- .*\n\+\+\+ .*\n@@|-- ?\r?\n[^ +\\@\r\n-](?!iff )|-- \s*\Z)"
    rb"(?:[ +\\-].*(?:\n|\Z)|\r?\n))*)",
    re.MULTILINE,
)


def recount(patch: bytes) -> bytes:
    return _HUNK.sub(_recounted, patch)


def _recounted(hunk: re.Match[bytes]) -> bytes:
    old_start, new_start, heading, body = hunk.groups()
    marks = [line[:1] for line in body.rstrip(b"\r\n").split(b"\n") if not line.startswith(b"\\")]
    old, new = (len(marks) - marks.count(other) for other in (b"+", b"-"))
    return b"@@ -%b,%d +%b,%d @@%b%b" % (old_start, old, new_start, new, heading, body)
