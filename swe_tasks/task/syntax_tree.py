"""Parse a project's Python, which may be broken or written for another version."""

import ast
import warnings


def parse(source: str | bytes) -> ast.Module:
    """Parse quietly, and raise `SyntaxError` for every way in which that can fail."""
    with warnings.catch_warnings(action="ignore"):  # of the file's escapes, say
        try:
            return ast.parse(source)
        except (ValueError, RecursionError, MemoryError) as raised:
            raise SyntaxError(str(raised), ("", 1, 0, "")) from None


def parse_or_empty(source: str | bytes) -> ast.Module:
    """The syntax of `source`, or of an empty file if this Python can't parse it."""
    try:
        return parse(source)
    except SyntaxError:
        return ast.Module([], [])
