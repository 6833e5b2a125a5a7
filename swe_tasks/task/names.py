"""Which file the header lines of a patch's section name, by git's rules."""

import contextlib
import os
import re
from datetime import datetime

_QUOTED = rb'"(?:[^"\\]|\\.)*"'
# A tab goes before a timestamp, but a copy from a terminal or a web page has spaces there.
_SPACED_TIME = re.compile(
    rb"(?<! ) +(\d\d)?\d\d-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d+)?)?( [-+]\d\d:?\d\d)?\s*$"
)


def unquote(name: bytes) -> str:
    if re.fullmatch(_QUOTED, name):
        name = name[1:-1].decode("unicode_escape", "replace").encode("latin-1", "replace")
    return os.fsdecode(name)


def shared_name(names: bytes) -> str | None:
    """The file of `diff --git a/x b/x`. Where the names differ, later headers give them."""
    names = names.rstrip()
    middle = len(names) // 2
    old, new = (_strip_prefix(unquote(name)) for name in (names[:middle], names[middle + 1 :]))
    return new if old == new else None


def git_names(minus: bytes, plus: bytes) -> tuple[str | None, str | None]:
    """The file before and after, from the `---` and `+++` lines under a `diff --git`."""
    old, new = _side_name(minus), _side_name(plus)
    return (new, new) if old and new else (old, new)


def plain_names(minus: bytes, plus: bytes) -> tuple[str | None, str | None]:
    """The same for `diff -u old new`, which renames nothing."""
    old, new = (
        _side_name(line if b"\t" in line else _SPACED_TIME.sub(b"", line)) for line in (minus, plus)
    )
    if not (old and new):
        return old, new
    name = old if new.startswith(old) else new  # not x.py.new, nor x.py~
    if _is_dated_absent(minus):
        return None, name
    return name, None if _is_dated_absent(plus) else name


def _is_dated_absent(line: bytes) -> bool:
    """`diff -N` gives a file that isn't there the time 0, in the local zone."""
    with contextlib.suppress(ValueError):
        time = datetime.fromisoformat(line.rpartition(b"\t")[2].strip().decode())
        return bool(time.tzinfo) and time.timestamp() == 0
    return False


def _side_name(line: bytes) -> str | None:
    name = unquote(line[4:].partition(b"\t")[0].rstrip())
    return None if name == "/dev/null" else _strip_prefix(name)


def _strip_prefix(name: str) -> str:
    name = re.sub("//+", "/", name)
    return name if name.startswith(("/", "../")) else name.partition("/")[2] or name
