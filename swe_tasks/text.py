"""Prepare text for people: escape it for a terminal or Markdown, and shorten it."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2

_GIST_CHARACTERS = 300
_UNPRINTABLE = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# Markup characters, an underscore at the edge of a word, and the colon that makes a link.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&#~$@!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
_EXCEPTION = re.compile(r"^(E +| +(?=\w+Error: ))?[\w.]*(Error|Exception|Failed)\b.*", re.MULTILINE)


def printable(text: object) -> str:
    """`text` with control characters spelled out, and nothing that a CI log takes for a command."""
    spelled = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))
    # GitHub Actions obeys a line that starts with "::", and "##[" anywhere.
    spelled = re.sub(r"^(\s*):(?=:)", r"\1\\:", spelled, flags=re.MULTILINE)
    return spelled.replace("##[", "##\\[")


def as_utf8(text: str) -> str:
    """`text` with a file name's invalid bytes spelled out, as no JSON file can hold them."""
    return text.encode(errors="backslashreplace").decode()


def one_line(text: object) -> str:
    """`text` as one printable line."""
    return " ".join(printable(text).split("\n"))


def markdown(text: object) -> str:
    """One line of Markdown that shows `text` as it is, also in a table."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text))


def code(text: object) -> str:
    """A Markdown code span, for use outside tables."""
    line = one_line(text)
    ticks = _fence(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def code_block(text: object) -> str:
    """A fenced block of Markdown that shows `text` as it is."""
    body = printable(text)
    fence = _fence(body, 3)
    return f"{fence}text\n{body}\n{fence}"


def json_text(document: object, indent: int | None = 1) -> str:
    """JSON in ASCII, with nothing that a CI log would take for a command."""
    separators = (",", ": " if indent else ":")
    return json.dumps(document, indent=indent, separators=separators).replace("##[", r"##\u005b")


def gist(failure: str, outcomes: Iterable[str] = ()) -> str:
    """The one line of a test's failure that says most: its last exception, or its last line.

    If the test's `outcomes` show that its process died, the last line says how, and any exception
    before it is only output.
    """
    lines = failure.strip().splitlines() or [""]
    exceptions = list(_EXCEPTION.finditer(failure))
    has_died = not {"crashed", "timeout"}.isdisjoint(outcomes)
    if exceptions and not has_died:
        return _with_its_message(exceptions[-1])[:_GIST_CHARACTERS]
    return lines[-1].strip()[:_GIST_CHARACTERS]


def _with_its_message(exception: re.Match[str]) -> str:
    """An exception's line. If its message starts with a newline, the next text is added."""
    line = exception[0].strip()
    if not line.endswith(":"):
        return line
    for later in exception.string[exception.end() :].splitlines():
        text = re.sub(r"^E( |$)", "", later).strip()  # pytest marks each line so
        if text:
            return f"{line} {text}"
    return line


def count(number: int, noun: str) -> str:
    """A number with its noun, such as "1 task" or "2 tasks"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number} {noun}s"


def first_few(items: Sequence[str], shown: int, separator: str = ", ") -> str:
    """The first `shown` items, and how many more there are: "a, b, and 3 more"."""
    parts = list(items[:shown])
    if len(items) > shown:
        parts.append(f"and {len(items) - shown} more")
    return separator.join(parts)


@cache
def templates(package: str) -> "jinja2.Environment":
    """The templates in a package's `templates` folder. HTML and XML ones escape by themselves."""
    import jinja2  # slow to import

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=jinja2.select_autoescape(["html.j2", "xml.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = (printable, one_line, markdown, code, code_block, gist, count, first_few)
    environment.filters.update({function.__name__: function for function in filters})
    return environment


def _fence(text: str, least: int) -> str:
    """Enough backticks to enclose `text`."""
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    return "`" * max(least, longest + 1)
