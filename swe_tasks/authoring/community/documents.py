"""A community folder's documents, read as keys and values."""

import re

from swe_tasks.errors import TaskError
from swe_tasks.task.folder import ENVIRONMENT_README, PROPOSAL, README, Task
from swe_tasks.task.notes import Note, NoteCode

# `- Key: value`, with or without its bullet or number, or the table row `| Key | value |`.
_FIELD = re.compile(r"^[ \t>|*+-]*(?:\d+[.)、])?([^:|\n]{2,40})[:|](.*)$", re.MULTILINE)
_KEY_WITH_WIDE_COLON = re.compile(r"^([^:|\n]*?)\N{FULLWIDTH COLON}", re.MULTILINE)


class Documents:
    """The fields of a folder's documents. `notes` collects what their readers find unclear."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.notes: list[Note] = []
        text = "\n".join(self.read(name) for name in (README, ENVIRONMENT_README, PROPOSAL))
        self._fields = _parse_fields(text)

    def read(self, name: str) -> str:
        """A document's text. It is empty if the document is missing or unreadable."""
        try:
            if not self._task.has(name):
                return ""
            return "\n".join(self._task.text(name).splitlines())
        except TaskError as error:
            self.note("unreadable", str(error))
            return ""

    def values(self, key_pattern: str) -> list[str]:
        """The values of the fields whose key matches. Keys are plain words in lower case."""
        return [value for key, value in self._fields if re.fullmatch(key_pattern, key)]

    def note(self, code: NoteCode, message: str) -> None:
        self.notes.append(Note(code=code, message=message))


def _parse_fields(text: str) -> list[tuple[str, str]]:
    """Each field's key and value, without the markup around them."""
    # Only a key's own colon is narrowed, so that a title keeps its punctuation.
    text = _KEY_WITH_WIDE_COLON.sub(r"\1:", text)
    fields = []
    for key, value in _FIELD.findall(text):
        words = re.sub("[`*_-]", " ", key).lower().split()
        fields.append((" ".join(words), value.strip(" \t|*")))
    return fields
