"""Whether the instruction is finished, and keeps the answer to itself."""

import re
from collections.abc import Iterator

from ...text import count
from ..folder import DRAFT_MARK, INSTRUCTION
from ..manifest import Manifest
from ..patch import Patch
from .findings import Finding, error, warning

_LINK = re.compile(r"/(?:(?:pulls?|merge_requests)/(\d+)|commit/[0-9a-f]{7,})\b", re.I | re.A)
_DIFF = re.compile(r"^\s*(?:diff --git a/|\+\+\+ b/)(\S+)", re.MULTILINE)
_PROSE_FILE = re.compile(r"\.(md|rst|txt)$|(^|/)[A-Z]+$")
_CODE = re.compile(r"\w[(\[]|=|^(return|raise|if|elif|for|while|del|yield)\b")
# An instruction may have to give a signature, a message or an example word for word.
_INTERFACE = re.compile(
    r"""(async |def |class |import |from |@|\#|//|/?\*|>>>|\.\.\.|[fr]?["'])|.*,$"""
)
_SHORTEST = 10  # characters of a line that could not be there by chance
_ENOUGH = 3  # lines that give a fix away, however long it is


def check_instruction(
    text: str, manifest: Manifest | None, solution: Patch | None, tests: Patch | None
) -> Iterator[Finding]:
    if not text.strip():
        yield error("draft-instruction", INSTRUCTION, "It is empty. Describe the problem.")
    elif DRAFT_MARK in text:
        message = "It is still a draft. Describe the problem, then delete the line that marks it."
        yield error("draft-instruction", INSTRUCTION, message, _line(text, text.index(DRAFT_MARK)))
    yield from _references(text, manifest.source.pr if manifest else None)
    if solution:
        yield from _quotations(text, solution, tests)


def _references(text: str, pr: int | None) -> Iterator[Finding]:
    # ASCII, as Chinese puts no space between a word and a number.
    mention = re.compile(rf"(#|\b(PR|pull request)[ :：#-]*){pr}\b", re.I | re.A)  # noqa: RUF001
    for number, line in enumerate(text.split("\n"), 1):
        links = list(_LINK.finditer(line))
        if pr and (mention.search(line) or any(link[1] == str(pr) for link in links)):
            message = f"It names pull request {pr}, where the fix can be read. Remove that."
            yield error("instruction-leaks-pr", INSTRUCTION, message, number)
        elif links:
            message = "It links to a pull request or a commit. Remove the link if the fix is there."
            is_another = pr and all(link[1] for link in links)
            kind = warning if is_another else error
            yield kind("instruction-leaks-pr", INSTRUCTION, message, number)


def _quotations(text: str, solution: Patch, tests: Patch | None) -> Iterator[Finding]:
    for diff in _DIFF.finditer(text):
        if diff[1] in solution.paths:
            message = f"It holds a diff of {diff[1]}. Describe the behaviour instead."
            yield error("instruction-leaks-fix", INSTRUCTION, message, _line(text, diff.start(1)))
            return
    # What the snapshot or a test already says is the problem's, and not the fix's.
    known = {*map(_squeeze, _lines(solution, b"- ")), *map(_squeeze, _lines(tests, b"+ "))}
    telling = {
        squeezed: line
        for line in _lines(solution, b"+")
        if len(squeezed := _squeeze(line)) >= _SHORTEST
        and _CODE.search(line)
        and not _INTERFACE.match(line)
        and squeezed not in known
    }
    squeezed_text = "\n".join(map(_squeeze, text.split("\n")))
    quoted = [squeezed for squeezed in telling if squeezed in squeezed_text]
    if quoted:
        kind = error if len(quoted) >= _ENOUGH or 2 * len(quoted) > len(telling) else warning
        message = (
            f"It quotes {count(len(quoted), 'line')} of the solution, such as "
            f"`{telling[quoted[0]]}`. Describe the behaviour instead."
        )
        line = _line(squeezed_text, squeezed_text.index(quoted[0]))
        yield kind("instruction-leaks-fix", INSTRUCTION, message, line)


def _lines(patch: Patch | None, marks: bytes) -> Iterator[str]:
    for section in patch.sections if patch else ():
        if not _PROSE_FILE.search(section.path):
            for line in (line for hunk in section.hunks for line in hunk.lines):
                if line[0] in marks:
                    yield line[1:].decode(errors="replace").strip()


def _squeeze(line: str) -> str:
    return "".join(line.split()).replace("'", '"')


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
