"""The paths that a file spells out, and how near they come to another file."""

import ast
import re
from dataclasses import dataclass, field
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePosixPath

from swe_tasks.task.syntax_tree import parse_or_empty

_TAKES_PATHS = re.compile(
    r"path|dir|folder|file|glob|walk|open|resource|loader|^(join|get_data|copytree)$|root|fixture",
    re.IGNORECASE,
)
_JOINS_PATHS = re.compile(r"join|joinpath|\w*Path|r?glob")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(\(\w+\))?[sd]")
_WORD = re.compile(r"[\w./*-]+")
_LOOKS_BESIDE_ITSELF = re.compile(rb"__file__|__path__|resources|pkgutil")
_MAX_PATH_LENGTH = 200


class Reach(IntEnum):
    """How plainly code leads to a file."""

    NONE = 0
    HINT = 1  # a word of its path, which may mean something else
    FOLDER = 2  # a folder that holds it, or a pattern that fits it
    EXACT = 3


@dataclass
class Mentions:
    """What one file says that may be a path. In both sets, `*` stands for what is computed."""

    file: str
    looks_beside_itself: bool = False
    paths: set[str] = field(default_factory=set)  # spelled or used like a path
    words: set[str] = field(default_factory=set)  # its other short strings

    def reach(self, path: str, source_depth: int) -> Reach:
        """How plainly the file leads to `path`, which has `source_depth` folders of code.

        To get there it must name the entry: the first part of the path that is neither one of
        those folders nor above the file itself. So a tool that looks for any config.json does not
        lead to samples/config.json.
        """
        parts = path.split("/")
        folders = self.file.split("/")[:-1]
        shared = 0
        while shared < min(len(folders), len(parts) - 1) and folders[shared] == parts[shared]:
            shared += 1
        entry = max(shared, source_depth)
        is_beside = shared == len(folders) == entry
        best = Reach.NONE
        for pattern in self.paths:
            if "*" not in pattern and parts[entry] not in pattern:
                continue
            best = max(best, _pattern_reach(pattern, parts, entry, is_beside=is_beside))
        if is_beside and self.looks_beside_itself:
            is_twin = PurePosixPath(self.file).stem == PurePosixPath(path).stem
            best = max(best, Reach.FOLDER if is_twin else Reach.HINT)
        if self.names(parts[-1]) or not self.words.isdisjoint(parts[entry:]):
            best = max(best, Reach.HINT)
        return best

    def names(self, name: str) -> bool:
        """Whether a path ends in this file name."""
        return any(pattern.rpartition("/")[2] == name for pattern in self.paths)


@lru_cache(maxsize=8192)  # `mine` meets most files again in the next commit
def read_mentions(file: str, data: bytes) -> Mentions:
    """The mentions in a module's strings, or in all the text of another file."""
    mentions = Mentions(file, bool(_LOOKS_BESIDE_ITSELF.search(data)))
    if not file.endswith(".py"):
        for word in set(_WORD.findall(data.decode(errors="replace"))):
            _add(mentions, word, is_used_as_path=False)
        return mentions
    pending: list[tuple[ast.AST, bool]] = [(parse_or_empty(data), False)]
    while pending:
        node, is_used_as_path = pending.pop()
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue  # a docstring
        pieces = _pieces(node)
        if pieces is None:
            is_used_as_path = _takes_paths(node, inherited=is_used_as_path)
            pending += [(child, is_used_as_path) for child in ast.iter_child_nodes(node)]
            continue
        text = "".join(piece if isinstance(piece, str) else "*" for piece in pieces)
        _add(mentions, text, is_used_as_path=is_used_as_path)
        pending += [(piece, False) for piece in pieces if not isinstance(piece, str)]
    return mentions


def _add(mentions: Mentions, text: str, *, is_used_as_path: bool) -> None:
    if len(text) > _MAX_PATH_LENGTH or "\n" in text or "://" in text:
        return
    text = _PLACEHOLDER.sub("*", text)
    if re.fullmatch(r"\.\w+", text):
        mentions.paths.add(f"*{text}")  # a suffix
    if is_used_as_path or "/" in text or "." in text:
        mentions.paths.add(text)
        mentions.paths.update(text.split())  # it may be a command line
    else:
        mentions.words.add(text)


def _pieces(node: ast.AST) -> list[str | ast.AST] | None:
    """The text and the unknown parts of a string or a joined path. None for any other node."""
    pieces: list[str | ast.AST] = []
    pending: list[str | ast.AST] = [node]
    while pending:
        current = pending.pop()
        operands = None if isinstance(current, str) else _operands(current)
        if operands is not None:
            pending += reversed(operands)
        elif current is node:
            return None
        else:
            pieces.append(current)
    return pieces


def _operands(node: ast.AST) -> list[str | ast.AST] | None:
    """What a node joins into a string or a path, with the slashes between. None if it doesn't."""
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.JoinedStr(values=values):
            return [*values]
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return [left, right]
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return [left, "/", right]
        case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod()):
            return [text]
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format")):
            return [text]
        case ast.Call(func=ast.Attribute(value=ast.Constant())):  # such as ", ".join(words)
            return None
        case ast.Call(func=callee, args=arguments) if _JOINS_PATHS.fullmatch(_name(callee)):
            operands: list[str | ast.AST] = []
            if isinstance(callee, ast.Attribute):
                operands.append(callee.value)
            if _name(callee) == "rglob":
                operands.append("/**")
            for argument in arguments:
                operands += ["/", argument]
            return operands
    return None


def _takes_paths(node: ast.AST, *, inherited: bool) -> bool:
    """Whether the strings right below a node are paths, by the name that they are given to."""
    match node:
        case ast.Call(func=named) | ast.Assign(targets=[named]) | ast.AnnAssign(target=named):
            return bool(_TAKES_PATHS.search(_name(named)))
        case ast.keyword(arg=str(name)):
            return bool(_TAKES_PATHS.search(name))
        case ast.List() | ast.Tuple():
            return inherited
    return False


def _name(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return ""


def _pattern_reach(pattern: str, parts: list[str], entry: int, *, is_beside: bool) -> Reach:
    """How plainly a pattern leads to the path of these `parts`, by way of `parts[entry]`."""
    segments = pattern.split("/")
    while segments and not segments[0].strip("*."):
        del segments[0]  # where it starts is unknown
    if "**" in segments:
        segments = segments[: segments.index("**")]
    segments = [segment for segment in segments if segment not in ("", ".")]
    if not segments:
        return Reach.NONE
    for start in range(entry + 1):
        end = start + len(segments)
        if not entry < end <= len(parts) or not all(map(_fits, parts[start:end], segments)):
            continue
        segment = segments[entry - start]
        is_file = entry == len(parts) - 1
        is_vague = segment.startswith("*") if is_file and "." in segment else "*" in segment
        if is_vague and not is_beside:
            return Reach.HINT
        if end == len(parts) and segments[-1] == parts[-1]:
            return Reach.EXACT
        return Reach.FOLDER
    return Reach.NONE


def _fits(name: str, segment: str) -> bool:
    return name == segment or ("*" in segment and fnmatchcase(name, segment))
