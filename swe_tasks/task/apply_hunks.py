"""Apply a section's hunks to a file's text, by git's rules: offsets are allowed, and fuzz is not.

Unlike in git, CRLF and LF match each other, and the result keeps the file's line endings.
"""

from collections import Counter

from swe_tasks.errors import PatchError

from .patch import Hunk, Section
from .patched_text import PatchedText, split_lines, with_lf


def apply_hunks(section: Section, data: bytes, patch_name: str) -> bytes:
    """`data` after the section's hunks. Raises `PatchError` for one that does not fit."""
    text = PatchedText(split_lines(data))
    for number, hunk in enumerate(section.hunks, 1):
        start = _locate(hunk, b"-", text)
        if start is None:
            raise PatchError(
                f"hunk {number} of {section.path} {_why_it_does_not_fit(hunk, text)}",
                "Regenerate the patch against the snapshot, with git diff.",
                file=patch_name,
                line=hunk.line,
            )
        end = start + len(hunk.side(b"-"))
        text.replace(start, end, _new_lines(hunk, text.lines[start:end]))
    return b"".join(text.lines)


def _why_it_does_not_fit(hunk: Hunk, text: PatchedText) -> str:
    if hunk.side(b"+") and _locate(hunk, b"+", text) is not None:
        return "is already in the snapshot: the patch is reversed, or has been applied"
    return f"does not match the snapshot near line {hunk.old_start}"


def _locate(hunk: Hunk, side: bytes, text: PatchedText) -> int | None:
    """The index at which git would find the hunk's old (`-`) or new (`+`) side, if it would."""
    wanted = [with_lf(line) for line in hunk.side(side)]
    must_start_file = hunk.old_start <= 1
    must_end_file = not hunk.lines or not hunk.lines[-1].startswith(b" ")  # no context follows
    if not (must_start_file or must_end_file):
        return text.find(wanted, max(hunk.new_start - 1, 0))
    start = len(text.lines) - len(wanted) if must_end_file else 0
    if must_start_file and start != 0:
        return None
    return start if text.has_at(start, wanted) else None


def _new_lines(hunk: Hunk, old_lines: list[bytes]) -> list[bytes]:
    """What replaces `old_lines`. If the hunk has other line endings than they, it takes theirs."""
    if old_lines == hunk.side(b"-"):
        return hunk.side(b"+")
    ending = _usual_ending(old_lines)
    remaining = iter(old_lines)
    new_lines = []
    for line in hunk.lines:
        if line.startswith(b"+"):
            new_lines.append(with_lf(line[1:]).replace(b"\n", ending))
            continue
        old_line = next(remaining)
        if old_line and line.startswith(b" "):
            new_lines.append(old_line)
    return new_lines


def _usual_ending(lines: list[bytes]) -> bytes:
    """The ending that most of the lines have. In a tie, the one that comes first."""
    endings: Counter[bytes] = Counter()
    for line in lines:
        if line.endswith(b"\r\n"):
            endings[b"\r\n"] += 1
        elif line.endswith(b"\n"):
            endings[b"\n"] += 1
    return endings.most_common(1)[0][0]
