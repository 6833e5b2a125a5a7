"""A file's text while hunks replace runs of its lines, and the search for such a run.

A line keeps its index whatever is written around it, so no step costs the file's length.
"""

import heapq
from bisect import bisect_left
from collections import defaultdict


def split_lines(data: bytes) -> list[bytes]:
    """The lines with their endings. `splitlines` would also split at a lone CR."""
    *ended, last = data.split(b"\n")
    lines = [line + b"\n" for line in ended]
    if last:
        lines.append(last)
    return lines


def with_lf(line: bytes) -> bytes:
    """The line with LF in place of a CRLF."""
    return line[:-2] + b"\n" if line.endswith(b"\r\n") else line


class PatchedText:
    """A file's lines by their first index. A line's *position* is where it stands by now."""

    def __init__(self, lines: list[bytes]) -> None:
        self.lines = list(lines)  # a replaced run has all its new text at its first index
        # None stands for a line that has been replaced, so that hunks don't overlap.
        self._comparable: list[bytes | None] = [with_lf(line) for line in lines]
        self._shifts = _Shifts(len(lines))
        self._indexes: dict[bytes, list[int]] | None = None  # made for the first search

    def has_at(self, start: int, wanted: list[bytes]) -> bool:
        """Whether the lines from `start` are `wanted`, and not yet replaced."""
        return start >= 0 and self._comparable[start : start + len(wanted)] == wanted

    def find(self, wanted: list[bytes], position: int) -> int | None:
        """The index of the run `wanted` that is nearest to `position`. Of two, the later."""
        usual = position - self._shifts.total  # right if the hunks are in order, with no offset
        if self.has_at(usual, wanted) and self._position(usual) == position:
            return usual

        # Only the places of the run's rarest line need a look.
        by_line = self._indexes_by_line()
        offset = min(range(len(wanted)), key=lambda at: len(by_line[wanted[at]]))
        indexes = by_line[wanted[offset]]
        aim = position + offset
        middle = bisect_left(indexes, aim, key=self._position)
        later = (indexes[at] for at in range(middle, len(indexes)))
        earlier = (indexes[at] for at in reversed(range(middle)))
        for index in heapq.merge(later, earlier, key=lambda at: abs(self._position(at) - aim)):
            if self.has_at(index - offset, wanted):
                return index - offset
        return None

    def replace(self, start: int, end: int, new_lines: list[bytes]) -> None:
        """Put `new_lines` in the place of a run. Either may be empty only at the file's end."""
        self._forget(start, end)
        count = max(end - start, 1) if new_lines else 0
        self._comparable[start:end] = [None] * count
        self.lines[start:end] = [b""] * count
        if new_lines:
            self.lines[start] = b"".join(new_lines)
        self._shifts.add(end, len(new_lines) - (end - start))

    def _position(self, index: int) -> int:
        return index + self._shifts.up_to(index)

    def _indexes_by_line(self) -> dict[bytes, list[int]]:
        if self._indexes is None:
            self._indexes = defaultdict(list)
            for index, line in enumerate(self._comparable):
                if line is not None:
                    self._indexes[line].append(index)
        return self._indexes

    def _forget(self, start: int, end: int) -> None:
        """Keep later searches away from a run."""
        if self._indexes is None:
            return
        for line in set(self._comparable[start:end]):
            if line is not None:
                indexes = self._indexes[line]
                del indexes[bisect_left(indexes, start) : bisect_left(indexes, end)]


class _Shifts:
    """How far the lines from each index on have moved, as a Fenwick tree."""

    def __init__(self, line_count: int) -> None:
        self.total = 0
        self._sums = [0] * (line_count + 1)

    def add(self, index: int, shift: int) -> None:
        self.total += shift
        node = index + 1
        while node < len(self._sums):
            self._sums[node] += shift
            node += node & -node

    def up_to(self, index: int) -> int:
        shift = 0
        node = index + 1
        while node:
            shift += self._sums[node]
            node -= node & -node
        return shift
