"""Whether the instruction is finished, and keeps the answer to itself."""

import re
from collections.abc import Iterator

from swe_tasks.task.folder import DRAFT_MARK, INSTRUCTION
from swe_tasks.task.manifest import Manifest
from swe_tasks.task.patch import Patch
from swe_tasks.text import count

from .findings import Finding, error, warning

# ASCII, as Chinese puts no space between a word and a number.
_REFERENCE_FLAGS = re.IGNORECASE | re.ASCII
_LINK = re.compile(
    r"/(?:(?:pulls?|merge_requests)/(?P<pr>\d+)|commit/[0-9a-f]{7,})\b", _REFERENCE_FLAGS
)
_BEFORE_PR_NUMBER = r"(#|\b(PR|pull request)[ :：#-]*)"  # noqa: RUF001
_DIFF_HEADER = re.compile(r"^\s*(?:diff --git a/|\+\+\+ b/)(?P<path>\S+)", re.MULTILINE)
_PROSE_FILE = re.compile(r"\.(md|rst|txt)$|(^|/)[A-Z]+$")
_CODE = re.compile(r"\w[(\[]|=|^(return|raise|if|elif|for|while|del|yield)\b")
# An instruction may have to give a signature, a message or an example word for word.
_INTERFACE = re.compile(
    r"""(async |def |class |import |from |@|\#|//|/?\*|>>>|\.\.\.|[fr]?["'])|.*,$"""
)
_MIN_LINE_LENGTH = 10  # a shorter line could be in the instruction by chance
_LINES_THAT_LEAK_ANY_FIX = 3  # however long the fix is


def check_instruction(
    text: str, manifest: Manifest | None, solution: Patch | None, tests: Patch | None
) -> Iterator[Finding]:
    """Find a draft, a pointer to the upstream change, and the solution's own code."""
    yield from _check_finished(text)
    yield from _check_references(text, manifest.source.pr if manifest else None)
    if solution:
        leak = _find_diff(text, solution) or _find_quotation(text, solution, tests)
        if leak:
            yield leak


def _check_finished(text: str) -> Iterator[Finding]:
    if not text.strip():
        yield error("draft-instruction", INSTRUCTION, "It is empty. Describe the problem.")
    elif DRAFT_MARK in text:
        message = "It is still a draft. Describe the problem, then delete the line that marks it."
        line = _line_number(text, text.index(DRAFT_MARK))
        yield error("draft-instruction", INSTRUCTION, message, line)


def _check_references(text: str, pr: int | None) -> Iterator[Finding]:
    """Find each line that names the task's pull request, or links to what may be it."""
    for number, line in enumerate(text.split("\n"), 1):
        linked_prs = [link["pr"] for link in _LINK.finditer(line)]  # None for a commit
        if pr and (str(pr) in linked_prs or _mentions_pr(line, pr)):
            message = f"It names pull request {pr}, where the fix can be read. Remove that."
            yield error("instruction-leaks-pr", INSTRUCTION, message, number)
        elif linked_prs:
            message = "It links to a pull request or a commit. Remove the link if the fix is there."
            may_be_the_fix = not pr or None in linked_prs
            report = error if may_be_the_fix else warning
            yield report("instruction-leaks-pr", INSTRUCTION, message, number)


def _mentions_pr(line: str, pr: int) -> bool:
    """Whether the line has `#12`, `PR 12` or the like."""
    return bool(re.search(rf"{_BEFORE_PR_NUMBER}{pr}\b", line, _REFERENCE_FLAGS))


def _find_diff(text: str, solution: Patch) -> Finding | None:
    """An error for the first diff in the text of a file that the solution changes."""
    for header in _DIFF_HEADER.finditer(text):
        if header["path"] in solution.paths:
            message = f"It holds a diff of {header['path']}. Describe the behaviour instead."
            line = _line_number(text, header.start("path"))
            return error("instruction-leaks-fix", INSTRUCTION, message, line)
    return None


def _find_quotation(text: str, solution: Patch, tests: Patch | None) -> Finding | None:
    """A finding if the text quotes the fix. It is an error for several lines, or most of them."""
    fix_lines = _lines_of_fix(solution, tests)
    squeezed_text = "\n".join(_squeeze(line) for line in text.split("\n"))
    quoted = [squeezed for squeezed in fix_lines if squeezed in squeezed_text]
    if not quoted:
        return None
    message = (
        f"It quotes {count(len(quoted), 'line')} of the solution, such as "
        f"`{fix_lines[quoted[0]]}`. Describe the behaviour instead."
    )
    line = _line_number(squeezed_text, squeezed_text.index(quoted[0]))
    gives_fix_away = len(quoted) >= _LINES_THAT_LEAK_ANY_FIX or len(quoted) > len(fix_lines) / 2
    report = error if gives_fix_away else warning
    return report("instruction-leaks-fix", INSTRUCTION, message, line)


def _lines_of_fix(solution: Patch, tests: Patch | None) -> dict[str, str]:
    """The solution's added lines that show how it works, by their squeezed form."""
    # What the snapshot or a test already says is the problem's, and not the fix's.
    known = {_squeeze(line) for line in _code_lines(solution, (b"-", b" "))}
    if tests:
        known.update(_squeeze(line) for line in _code_lines(tests, (b"+", b" ")))
    lines = {}
    for line in _code_lines(solution, (b"+",)):
        squeezed = _squeeze(line)
        if len(squeezed) < _MIN_LINE_LENGTH or squeezed in known:
            continue
        if _CODE.search(line) and not _INTERFACE.match(line):
            lines[squeezed] = line
    return lines


def _code_lines(patch: Patch, marks: tuple[bytes, ...]) -> Iterator[str]:
    """The text of the patch's lines that have one of the marks, outside files of prose."""
    for section in patch.sections:
        if _PROSE_FILE.search(section.path):
            continue
        for hunk in section.hunks:
            for line in hunk.lines:
                if line.startswith(marks):
                    yield line[1:].decode(errors="replace").strip()


def _squeeze(line: str) -> str:
    """The line without spaces and with one kind of quote, so that reformatting hides nothing."""
    return "".join(line.split()).replace("'", '"')


def _line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
