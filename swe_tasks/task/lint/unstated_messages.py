"""Whether the tests expect words that the solution makes up, and that a model can't know."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from swe_tasks.task.folder import TEST_PATCH
from swe_tasks.task.patch import Patch

from .changed_modules import ChangedModule
from .findings import Finding, warning
from .givens import Givens, words_of
from .syntax import last_name

_TAKES_A_PATTERN = re.compile(r"assert(Raises|Warns|)(Regexp?|Message|RegexpMatches)|match|search")
_DENIES = re.compile(r"assertNot\w+|assertFalse|skip\w*|xfail|fail|print")
# What stands for other text: in a regular expression, and in a format string.
_WILDCARD = re.compile(r"\\[A-Za-z][*+?]?|\.[*+]\??|(?<!\\)\[[^\]]*\][*+?]?|\{[\d,]*\}|\(\?\w+\)")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[-#\d.]*[a-z]")
_C_FAMILY = re.compile(r".*\.(c|cc|cpp|h|hpp|cu|cuh|pyx|rs)")
_C_STRINGS = re.compile(r'(?:"(?:\\.|[^"\\\n])*"\s*)+')
_OPTION = re.compile(r"--[a-z][\w-]+")
_MIN_LETTERS = 4
_MIN_WORDS_OF_A_PART = 2  # fewer words of a message may stand in a test's string by chance
_SHOWN_LENGTH = 60


class _Expected(NamedTuple):
    """A string of a test."""

    text: str
    is_pattern: bool  # a message is matched against it
    is_key: bool = False  # it is looked up, or looked for


def check_messages(
    tests: list[ChangedModule], code: list[ChangedModule], solution: Patch, givens: Givens
) -> Iterator[Finding]:
    """Find each text that the solution adds and the tests expect, and that nothing gives."""
    new_texts = _new_texts(code, solution)
    reported = set()
    for module in tests:
        old = set(_expected(module.before))
        for expected in dict.fromkeys(_expected(module.after)):
            phrase = None if expected in old else _unstated(expected, new_texts, givens)
            if not phrase or phrase in reported:
                continue
            reported.add(phrase)
            shown = " ".join(expected.text.split())
            if len(shown) > _SHOWN_LENGTH or not words_of(shown).startswith(phrase):
                shown = phrase
            message = (
                f'{module.section.path} expects the text "{shown}", which only the solution gives, '
                "so it would reject another correct fix. Quote it in the instruction, or accept "
                "any wording."
            )
            line = module.line_with(expected.text.strip().partition("\n")[0])
            yield warning("unstated-message", TEST_PATCH, message, line)


def _unstated(expected: _Expected, new_texts: list[str], givens: Givens) -> str | None:
    """The words of the solution that a string needs and nothing gives, if there are any."""
    alternatives = expected.text.split("|") if expected.is_pattern else [expected.text]
    phrases = []
    for alternative in alternatives:
        if givens.states_phrase(alternative):
            return None
        shared = _shared_phrases(expected._replace(text=alternative), new_texts)
        phrases += [phrase for phrase in shared if not givens.gives_phrase(phrase)]
    return phrases[0] if phrases else None


def _shared_phrases(expected: _Expected, new_texts: list[str]) -> Iterator[str]:
    """The runs of words that are both in a test's string and in a new text."""
    pieces = _WILDCARD.split(expected.text) if expected.is_pattern else [expected.text]
    one_word_counts = expected.is_pattern or expected.is_key or _OPTION.fullmatch(expected.text)
    for piece in pieces:
        words = words_of(piece)
        if sum(map(str.isalpha, words)) < _MIN_LETTERS:
            continue
        is_prose = " " in piece.strip() and " " in words
        for text in new_texts:
            if f" {words} " in f" {text} ":
                if is_prose or (one_word_counts and (words == text or not expected.is_key)):
                    yield words
            elif _is_telling(text) and is_prose and f" {text} " in f" {words} ":
                yield text
            elif is_prose and (overlap := _overlap(words, text)):
                yield overlap


def _is_telling(words: str) -> bool:
    """Whether a part of a message is too long to be in a test's string by chance."""
    return sum(word.isalpha() for word in words.split()) >= _MIN_WORDS_OF_A_PART


def _overlap(first: str, second: str) -> str | None:
    """The words with which one text ends and the other starts, if they are enough to tell."""
    for head, tail in ((first.split(), second.split()), (second.split(), first.split())):
        for length in range(min(len(head), len(tail)), _MIN_WORDS_OF_A_PART, -1):
            if head[-length:] == tail[:length]:
                return " ".join(tail[:length])
    return None


def _new_texts(code: list[ChangedModule], solution: Patch) -> list[str]:
    """The words of each string that the solution adds, cut at its placeholders."""
    strings: set[str] = set()
    for module in code:
        strings |= set(_strings(module.after)) - set(_strings(module.before))
    for section in solution.sections:
        if _C_FAMILY.fullmatch(section.path):
            strings.update(_C_STRINGS.findall(section.marked(b"+").decode(errors="replace")))
    texts = {words_of(piece) for string in strings for piece in _PLACEHOLDER.split(string)}
    return sorted(text for text in texts if text)


def _strings(syntax: ast.Module) -> Iterator[str]:
    """A module's strings, without its docstrings and the help of its options."""
    pending: list[ast.AST] = [syntax]
    while pending:
        match node := pending.pop():
            case ast.Expr(value=ast.Constant()) | ast.keyword(arg="help"):
                pass
            case ast.Constant(value=str(text)):
                yield text
            case _:
                pending += ast.iter_child_nodes(node)


def _expected(syntax: ast.Module) -> Iterator[_Expected]:
    """A test file's strings in their order, without those that no result has to match."""
    pending: list[tuple[ast.AST, bool]] = [(syntax, False)]
    while pending:
        node, is_pattern = pending.pop()
        children = list(ast.iter_child_nodes(node))
        patterns: list[ast.AST] = children if is_pattern else []
        match node:
            case ast.Constant(value=str(text)):
                yield _Expected(text, is_pattern)
            case (
                ast.Expr(value=ast.Constant())
                | ast.keyword(arg="reason" | "id" | "ids" | "msg")
                | ast.Compare(ops=[ast.NotIn() | ast.NotEq()])
            ):
                continue
            case ast.Call(func=callee) if _DENIES.fullmatch(last_name(callee)):
                continue
            case ast.Assert(test=test):
                children = [test]
            case ast.Subscript(slice=ast.Constant(value=str(key)), ctx=ast.Load()):
                yield _Expected(key, is_pattern=False, is_key=not key.startswith("__"))
            case ast.keyword(arg="match" | "expected_regex"):
                patterns = children
            case ast.Call(func=callee, args=args) if _TAKES_A_PATTERN.fullmatch(last_name(callee)):
                patterns = [*args[1:2]] if last_name(callee).startswith("assert") else [*args[:1]]
            case (
                ast.Compare(left=ast.Constant() as part, ops=[ast.In()])
                | ast.Call(func=ast.Attribute(attr="assertIn"), args=[ast.Constant() as part, *_])
                | ast.Compare(left=ast.Call(func=ast.Name(id="str")), comparators=[part])
            ):
                patterns = [part]
        pending += [(child, child in patterns) for child in reversed(children)]
