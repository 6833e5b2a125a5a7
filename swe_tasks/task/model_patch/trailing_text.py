"""Tell an agent's notes after a hunk from lines of code that the hunk's header has not counted."""

import ast
import keyword
import re
import warnings

_FENCE = re.compile(rb" {0,3}(```|~~~)")
_RULE = re.compile(rb"-{3,}")
_BULLET = re.compile(rb"[-+] {1,2}\S")
_MARK = re.compile(rb"[-+]")
_ONE_SPACE = re.compile(rb" [^\s*]")
# What tools put around a diff. Nobody needs to hear that it was passed over.
_FRAME = re.compile(rb"\s*$|(```|~~~)\w*\s*$|diff |Index: |={4,}\s*$")
_CODE_SPAN = re.compile(r"`[^`]*`")
_STARTS_WITH_WORD = re.compile(r"(\[[ x]\] |\d+[.)] )?[^\w\s#/@<{}]*\s?\w")
_CODE_SIGN = re.compile(r"[;{}(\[\\=]$|^[\w.\[\]]+ *[-+*/|]?= |^[\w.-]+: *\S+$")
_ONLY_WORDS = re.compile(r"[A-Za-z]+((,? |[-./])\(?[A-Za-z]+\)?)*")
_MAX_NOTE_CHARACTERS = 2000  # of one line


def has_text(lines: list[bytes]) -> bool:
    """Whether the lines hold more than fences, a diff program's remarks or a mail's signature."""
    for number, line in enumerate(lines):
        if not _FRAME.match(line):
            return not _is_signature(lines, number)
    return False


def is_notes(lines: list[bytes], file_lines: list[bytes]) -> bool:
    """Whether the `lines` after a hunk hold nothing that may be meant as a part of it.

    `file_lines` are those of the hunk's file. In doubt, the answer is no.
    """
    exact = {line.rstrip() for line in file_lines} - {b""}
    unindented = {line.strip() for line in exact}
    # In such a file, a line added with one space looks just like a bullet.
    has_one_space_lines = any(_ONE_SPACE.match(line) for line in exact)
    is_apart = False  # a blank line has come since the hunk
    is_in_prose = False
    for number, line in enumerate(lines):
        line = line.rstrip()
        mark, text = line[:1], line[1:]
        if not line:
            is_apart = True
        elif (_FENCE.match(line) and text not in exact) or _is_signature(lines, number):
            return True
        elif _RULE.fullmatch(line):
            if text in exact:
                return False
        elif mark == b"+":
            may_be_added = has_one_space_lines and not is_apart and not is_in_prose
            if may_be_added or not (_BULLET.match(line) and _is_prose(text)):
                return False
        elif mark == b"-":
            if text.strip() in unindented or not (_BULLET.match(line) or _is_prose(text)):
                return False
        elif mark == b" ":
            is_note = is_apart or is_in_prose or _is_prose(text.strip().lstrip(b"-+*"))
            if text in exact or not is_note:
                return False
        elif line in exact and any(_MARK.match(after) for after in lines[number + 1 : number + 4]):
            return False  # context that has lost its mark
        elif is_apart:
            return True  # a paragraph has begun, and the diff is over
        else:
            is_in_prose = True
    return True


def _is_signature(lines: list[bytes], number: int) -> bool:
    """Whether the line is the `-- ` of a mail. More of the diff would follow a removed `- `."""
    if lines[number].rstrip() != b"--":
        return False
    for index in range(number + 1, len(lines)):
        if lines[index].strip():
            return not lines[index].startswith((b" ", b"+", b"-", b"\\", b"@@"))
    return lines[number].startswith(b"-- ")


def _is_prose(line: bytes) -> bool:
    """Whether a line reads as words, and not as a statement or a setting."""
    if len(line) > _MAX_NOTE_CHARACTERS:
        return False
    text = _CODE_SPAN.sub("code", line.decode(errors="replace").strip())
    if not _STARTS_WITH_WORD.match(text) or _CODE_SIGN.search(text):
        return False
    if text.count("(") > text.count(")"):
        return False
    if text.isalpha():
        return not keyword.iskeyword(text)
    if text.endswith(":") and keyword.iskeyword(text[:-1].split()[0]):
        return False
    return not _is_statement(text)


def _is_statement(text: str) -> bool:
    """Whether it is Python that does something. "tests not affected" or "well-tested" is none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    if len(statements) != 1 or not isinstance(statements[0], ast.Expr):
        return True
    return text.startswith(("yield ", "await ")) or not _ONLY_WORDS.fullmatch(text)
