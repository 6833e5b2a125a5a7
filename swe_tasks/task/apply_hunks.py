"""Apply a section's hunks to a file's text, by git's rules: offsets are allowed, and fuzz is not.

Unlike in git, CRLF and LF match each other, and the result keeps the file's line endings.
"""

from collections import Counter

from swe_tasks.errors import PatchError

from .patch import Hunk, Section

# A file's lines as hunks are compared with them: each with LF for its ending. None stands for a
# line that a hunk has already written, so that hunks don't overlap.
_Comparable = list[bytes | None]


def apply_hunks(section: Section, data: bytes, patch_name: str) -> bytes:
    """`data` after the section's hunks. Raises `PatchError` for one that does not fit."""
    lines = _split_lines(data)
    comparable: _Comparable = [_with_lf(line) for line in lines]
    for number, hunk in enumerate(section.hunks, 1):
        start = _locate(hunk, b"-", comparable)
        if start is None:
            raise PatchError(
                f"hunk {number} of {section.path} {_why_it_does_not_fit(hunk, comparable)}",
                "Regenerate the patch against the snapshot, with git diff.",
                file=patch_name,
                line=hunk.line,
            )
        end = start + len(hunk.side(b"-"))
        new_lines = _new_lines(hunk, lines[start:end])
        lines[start:end] = new_lines
        comparable[start:end] = [None] * len(new_lines)
    return b"".join(lines)


def _split_lines(data: bytes) -> list[bytes]:
    """The lines with their endings. `splitlines` would also split at a lone CR."""
    *ended, last = data.split(b"\n")
    lines = [line + b"\n" for line in ended]
    if last:
        lines.append(last)
    return lines


def _with_lf(line: bytes) -> bytes:
    return line[:-2] + b"\n" if line.endswith(b"\r\n") else line


def _why_it_does_not_fit(hunk: Hunk, lines: _Comparable) -> str:
    if hunk.side(b"+") and _locate(hunk, b"+", lines) is not None:
        return "is already in the snapshot: the patch is reversed, or has been applied"
    return f"does not match the snapshot near line {hunk.old_start}"


def _locate(hunk: Hunk, side: bytes, lines: _Comparable) -> int | None:
    """The index in `lines` at which the hunk's old (`-`) or new (`+`) side stands, if it does."""
    wanted = [_with_lf(line) for line in hunk.side(side)]
    for start in _possible_starts(hunk, wanted, lines):
        if lines[start : start + len(wanted)] == wanted:
            return start
    return None


def _possible_starts(hunk: Hunk, wanted: list[bytes], lines: _Comparable) -> list[int]:
    """The indexes at which git would look for `wanted`, in its order."""
    last_start = len(lines) - len(wanted)
    if last_start < 0:
        return []
    must_start_file = hunk.old_start <= 1
    must_end_file = not hunk.lines or not hunk.lines[-1].startswith(b" ")  # no context follows
    if must_start_file and must_end_file:
        return [0] if last_start == 0 else []
    if must_start_file:
        return [0]
    if must_end_file:
        return [last_start]
    starts = [start for start in range(last_start + 1) if lines[start] == wanted[0]]
    # The nearest to the header's line comes first, and of two as near, the later.
    expected = max(hunk.new_start - 1, 0)
    return sorted(starts, key=lambda start: (abs(start - expected), -start))


def _new_lines(hunk: Hunk, old_lines: list[bytes]) -> list[bytes]:
    """What replaces `old_lines`. If the hunk has other line endings than they, it takes theirs."""
    if old_lines == hunk.side(b"-"):
        return hunk.side(b"+")
    ending = _usual_ending(old_lines)
    remaining = iter(old_lines)
    new_lines = []
    for line in hunk.lines:
        if line.startswith(b"+"):
            new_lines.append(_with_lf(line[1:]).replace(b"\n", ending))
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
