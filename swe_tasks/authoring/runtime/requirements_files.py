"""Read pip's requirements files from a snapshot."""

import posixpath
import re

from swe_tasks.task.snapshot import Snapshot

REQUIREMENTS_FILE = re.compile(
    r"(tests?/)?[\w.-]*requirements[\w.-]*(/[\w.-]+)?\.(txt|in|pip)", re.IGNORECASE
)
_INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(\S+)")
# A comment, or an option such as --hash.
_AFTER_REQUIREMENT = re.compile(r"(?:^|\s)#|\s--")


def read_text(snapshot: Snapshot, path: str) -> str:
    """A file's text, which is empty if there is no such file."""
    file = snapshot.get(path)
    if not file:
        return ""
    return file.data.decode("utf-8-sig", "replace")


def requirement_lines(snapshot: Snapshot, lines: list[str]) -> list[str]:
    """`lines` without comments and options, and with the lines of each file that they include."""
    found = []
    seen = set()
    pending = [("", line) for line in reversed(lines)]  # each with its file's folder
    while pending:
        folder, line = pending.pop()
        line = _AFTER_REQUIREMENT.split(line)[0].strip()
        included = _INCLUDE.fullmatch(line)
        if not included:
            found.append(re.sub(r"^(-e|--editable)[ =]*", "", line))
            continue
        path = posixpath.normpath(posixpath.join(folder, included[1]))
        if path not in seen:
            seen.add(path)
            text = re.sub(r"\\\r?\n", " ", read_text(snapshot, path))
            pending += [(posixpath.dirname(path), line) for line in reversed(text.splitlines())]
    return list(filter(None, found))
