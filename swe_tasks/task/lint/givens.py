"""What a model can know: the words of the instruction and of the snapshot."""

import re
from functools import cached_property

from swe_tasks.task.patch import Patch
from swe_tasks.task.snapshot import Snapshot

_TEXT_FILE = re.compile(
    r".*\.(py|pyi|pyx|c|cc|cpp|h|hpp|cu|rs|md|rst|txt|json|yaml|yml|toml|cfg|ini|html)"
)
_WORD = re.compile(r"\w+", re.ASCII)  # as Chinese puts no space around a name


def words_of(text: str) -> str:
    """The text's words in lower case, so that quotes, marks and line breaks don't matter."""
    return " ".join(re.findall(r"[A-Za-z0-9_]+|[^\W\x00-\x7f]", text)).lower()


class Givens:
    """Looks up names and phrases. The patches' old lines stand in for files not at hand."""

    def __init__(self, instruction: str, snapshot: Snapshot, patches: list[Patch]) -> None:
        self._names = set(_WORD.findall(instruction))
        # An option is given as --dry-run, and reaches the code as dry_run.
        for option in re.findall(r"--([\w-]+)", instruction):
            self._names.add(option.replace("-", "_"))
        self._words = words_of(instruction)
        self._snapshot = snapshot
        self._patches = patches

    def states_name(self, name: str) -> bool:
        return name in self._names

    def states_phrase(self, phrase: str) -> bool:
        return words_of(phrase) in self._words

    def gives_phrase(self, phrase: str) -> bool:
        return self.states_phrase(phrase) or self._base_has_phrase(phrase)

    def base_has_name(self, name: str) -> bool:
        word = re.compile(rf"\b{re.escape(name)}\b")
        return any(name in text and word.search(text) for text in self._base_texts)

    def _base_has_phrase(self, phrase: str) -> bool:
        words = words_of(phrase).split()
        longest = max(words, key=len, default="")
        # Between two words, a long string may end and go on, as in `"too " f"long"`.
        pattern = re.compile(r"(?:\W|\bf[\"'])*".join(map(re.escape, words)), re.IGNORECASE)
        return any(longest in text.lower() and pattern.search(text) for text in self._base_texts)

    @cached_property
    def _base_texts(self) -> list[str]:
        contents = []
        for patch in self._patches:
            for section in patch.sections:
                contents += [b"".join(hunk.side(b"-")) for hunk in section.hunks]
        for path in self._snapshot.paths:
            file = self._snapshot.get(path) if _TEXT_FILE.fullmatch(path) else None
            if file:
                contents.append(file.data)
        texts = [data.decode(errors="replace") for data in contents]
        return [*texts, "\n".join(self._snapshot.paths)]
