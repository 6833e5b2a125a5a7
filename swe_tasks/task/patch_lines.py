"""A cursor over a patch's lines, which knows where a section or a mail's signature starts."""

GIT_HEADER = b"diff --git "

# How a line starts that can come after a hunk's line, if the diff goes on.
_DIFF_LINE_STARTS = (b" ", b"+", b"-", b"\\", b"@@", b"diff ", b"Index: ")


class PatchLines:
    """The lines, without their LF, and a position among them. `ahead` counts from that position."""

    def __init__(self, data: bytes, name: str, first_number: int = 1) -> None:
        self.name = name
        self._first_number = first_number  # of the first line, if `data` is a part of a patch
        self._lines = data.removesuffix(b"\n").split(b"\n")
        self._position = 0

    @property
    def number(self) -> int:
        """The current line's number, from 1."""
        return self._position + self._first_number

    @property
    def at_end(self) -> bool:
        return self._position >= len(self._lines)

    def peek(self, ahead: int = 0) -> bytes:
        """A line, without moving on. Past the end, every line is empty."""
        position = self._position + ahead
        return self._lines[position] if position < len(self._lines) else b""

    def take(self) -> bytes:
        """The current line. The next one becomes current."""
        line = self.peek()
        self.skip()
        return line

    def skip(self, count: int = 1) -> None:
        self._position += count

    def take_rest(self) -> list[bytes]:
        """The current line and all after it."""
        rest = self._lines[self._position :]
        self.skip(len(rest))
        return rest

    def next_nonblank(self, ahead: int = 0) -> int:
        """How far ahead the next line is that isn't blank, or else the end."""
        while self._position + ahead < len(self._lines) and not self.peek(ahead).strip():
            ahead += 1
        return ahead

    def starts_file_names(self, ahead: int = 0) -> bool:
        """Whether a `---` line and a `+++` line come here."""
        return self.peek(ahead).startswith(b"--- ") and self.peek(ahead + 1).startswith(b"+++ ")

    def starts_section(self, ahead: int = 0) -> bool:
        """Whether a file's change starts here, in git's format or in that of `diff -u`."""
        if self.peek(ahead).startswith(GIT_HEADER):
            return True
        return self.starts_file_names(ahead) and self.peek(ahead + 2).startswith(b"@@")

    def starts_signature(self, ahead: int = 0) -> bool:
        """Whether this is the `-- ` before a mail's signature.

        A removed `- ` looks the same, but more of the diff follows that.
        """
        line = self.peek(ahead)
        if line.rstrip() != b"--":
            return False
        following = self.peek(self.next_nonblank(ahead + 1))
        if following:
            return not following.startswith(_DIFF_LINE_STARTS)
        return line.startswith(b"-- ")
