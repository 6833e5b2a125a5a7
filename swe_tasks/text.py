"""Keep users' text as text, in a terminal and in Markdown."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2

_UNPRINTABLE = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_EXCEPTION = re.compile(r"^(E +| +(?=\w+Error: ))?[\w.]*(Error|Exception|Failed)\b.*", re.MULTILINE)


def printable(text: object) -> str:
    """With control characters spelled out, and nothing that a CI log would take for a command."""
    spelled = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))
    return re.sub(r"^(\s*):(?=:)", r"\1\\:", spelled, flags=re.MULTILINE).replace("##[", "##\\[")


def as_utf8(text: str) -> str:
    """With the bytes of a file name that isn't UTF-8 spelled out, as no JSON file can hold them."""
    return text.encode(errors="backslashreplace").decode()


def one_line(text: object) -> str:
    return " ".join(printable(text).split("\n"))


def markdown(text: object) -> str:
    """One line of Markdown that shows `text` as it is, also in a table."""
    return re.sub(
        r"[\\`*\[\]<>|&#~$@!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", one_line(text)
    )


def code(text: object) -> str:
    """A Markdown code span, for use outside tables."""
    line = one_line(text)
    ticks = _fence(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def code_block(text: object) -> str:
    body = printable(text)
    return f"{_fence(body, 3)}text\n{body}\n{_fence(body, 3)}"


def json_text(document: object, indent: int | None = 1) -> str:
    """JSON in ASCII, with nothing that a CI log would take for a command."""
    separators = (",", ": " if indent else ":")
    return json.dumps(document, indent=indent, separators=separators).replace("##[", r"##\u005b")


def gist(failure: str) -> str:
    """The one line of a failure that says most."""
    lines = failure.strip().splitlines() or [""]
    raised = [found[0] for found in _EXCEPTION.finditer(failure)]
    has_died = lines[-1].startswith(("The process ", "Stopped after "))
    return (raised[-1] if raised and not has_died else lines[-1]).strip()[:300]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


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
    filters = (printable, one_line, markdown, code, code_block, gist, count)
    environment.filters.update({function.__name__: function for function in filters})
    return environment


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
