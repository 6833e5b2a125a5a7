"""Which file the header lines of a patch's section name, by git's rules.

In a pair of names, before and after, None stands for a file that is absent on that side.
"""

import os
import re
from datetime import datetime

_QUOTED = re.compile(rb'"(?:[^"\\]|\\.)*"')
# A tab goes before a timestamp, but a copy from a terminal or a web page has spaces there.
_SPACED_TIME = re.compile(
    rb"(?<! ) +(\d\d)?\d\d-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d+)?)?( [-+]\d\d:?\d\d)?\s*$"
)


def unquote(name: bytes) -> str:
    """A file name without the quotes and escapes that git gives an unusual one."""
    if _QUOTED.fullmatch(name):
        name = name[1:-1].decode("unicode_escape", "replace").encode("latin-1", "replace")
    return os.fsdecode(name)


def shared_name(names: bytes) -> str | None:
    """The file of `diff --git a/x b/x`. None if the names differ: later headers give them then."""
    # A name may hold spaces, but two that are the same meet in the middle.
    names = names.rstrip()
    middle = len(names) // 2
    old = _strip_prefix(unquote(names[:middle]))
    new = _strip_prefix(unquote(names[middle + 1 :]))
    return new if old == new else None


def git_names(minus_line: bytes, plus_line: bytes) -> tuple[str | None, str | None]:
    """The file before and after, from the `---` and `+++` lines under a `diff --git`."""
    old = _name_in(minus_line)
    new = _name_in(plus_line)
    if old and new:
        return new, new  # only a `rename` or `copy` header can make them differ
    return old, new


def plain_names(minus_line: bytes, plus_line: bytes) -> tuple[str | None, str | None]:
    """The file before and after, from the lines of `diff -u old new`, which renames nothing."""
    old = _name_in(_without_spaced_time(minus_line))
    new = _name_in(_without_spaced_time(plus_line))
    if not (old and new):
        return old, new
    name = old if new.startswith(old) else new  # x.py, and not x.py.new or x.py~
    if _is_dated_absent(minus_line):
        return None, name
    if _is_dated_absent(plus_line):
        return name, None
    return name, name


def _without_spaced_time(line: bytes) -> bytes:
    if b"\t" in line:
        return line
    return _SPACED_TIME.sub(b"", line)


def _is_dated_absent(line: bytes) -> bool:
    """Whether the line has the time 0, in any zone, which `diff -N` gives a missing file."""
    try:
        time = datetime.fromisoformat(line.rpartition(b"\t")[2].strip().decode())
        return bool(time.tzinfo) and time.timestamp() == 0
    except ValueError:
        return False


def _name_in(line: bytes) -> str | None:
    """The path in a `---` or `+++` line."""
    name = unquote(line[len(b"--- ") :].partition(b"\t")[0].rstrip())
    return None if name == "/dev/null" else _strip_prefix(name)


def _strip_prefix(name: str) -> str:
    """The name without its first folder, such as `a/`."""
    name = re.sub("//+", "/", name)
    if name.startswith(("/", "../")):
        return name  # kept whole, so that it is refused as leading out of the tree
    return name.partition("/")[2] or name
