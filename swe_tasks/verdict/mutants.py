"""Make wrong fixes from a solution, each with one condition or constant changed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from swe_tasks.task.patch import Patch

from .hunks import why_harmless

MAX_MUTANTS = 4

_SOURCE = re.compile(r"\.(py|c|cc|cpp|h|hpp)$")
_SWAPS = {
    b" == 0": b" <= 1",  # a guard that takes in too much
    b" == ": b" != ",
    b" != ": b" == ",
    b" < ": b" <= ",
    b" <= ": b" < ",
    b" > ": b" >= ",
    b" >= ": b" > ",
    b" && ": b" || ",
    b" || ": b" && ",
    b" and ": b" or ",
    b" or ": b" and ",
    b" + ": b" - ",
    b" - ": b" + ",
    b"true": b"false",
    b"false": b"true",
    b"True": b"False",
    b"False": b"True",
}
# Strings come first, so that nothing inside one is taken for an operator.
_TOKEN = re.compile(
    rb"""(?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
    rb"| == 0(?![\w.])| (?:[=!<>]=|[<>+-]|&&|\|\||and|or) |\b(?:[Tt]rue|[Ff]alse)\b"
    rb"|(?<![\w.])(?P<number>\d{1,9})(?![\w.])"
)


@dataclass(frozen=True)
class Mutant:
    """A solution in which one added line of the file at `path` has become `text`."""

    path: str
    line: int  # of the hunk's header, in the solution
    text: str
    patch: Patch


def choose_mutants(solution: Patch, fixed_files: Mapping[str, bytes]) -> list[Mutant]:
    """A few mutants, evenly spread over the solution, and the same each time.

    `fixed_files` has the content, with the solution applied, of the files that may be changed.
    """
    candidates = list(_all_mutants(solution, fixed_files))
    count = min(MAX_MUTANTS, len(candidates))
    chosen = []
    for part in range(count):
        start = part * len(candidates) // count
        end = (part + 1) * len(candidates) // count
        for mutant, old, new in candidates[start:end]:
            whole = fixed_files[mutant.path]
            if not why_harmless(mutant.path, whole.replace(old, new), whole):
                chosen.append(mutant)
                break
    return chosen


def _all_mutants(
    solution: Patch, fixed_files: Mapping[str, bytes]
) -> Iterator[tuple[Mutant, bytes, bytes]]:
    """Each mutant, with its line as it was and as it is."""
    for section_index, section in enumerate(solution.sections):
        if section.path not in fixed_files or not _SOURCE.search(section.path):
            continue
        for hunk_index, hunk in enumerate(section.hunks):
            moved = {line.strip() for line in hunk.marked(b"-")}
            for line_index, line in enumerate(hunk.lines):
                old = line[1:]
                if not line.startswith(b"+") or old.strip() in moved:
                    continue
                for new in _changed_lines(old):
                    lines = [*hunk.lines]
                    lines[line_index] = b"+" + new
                    hunks = [*section.hunks]
                    hunks[hunk_index] = replace(hunk, lines=lines)
                    sections = [*solution.sections]
                    sections[section_index] = replace(section, hunks=hunks)
                    text = new.strip().decode(errors="replace")
                    patch = replace(solution, sections=sections)
                    yield Mutant(section.path, hunk.line, text, patch), old, new


def _changed_lines(line: bytes) -> Iterator[bytes]:
    """`line`, with each of its operators and constants changed in turn."""
    for token in _TOKEN.finditer(line):
        if token["string"]:
            continue
        other = b"%d" % (int(token["number"]) + 1) if token["number"] else _SWAPS[token[0]]
        yield line[: token.start()] + other + line[token.end() :]
