"""Whether the tests need a name that the solution makes up, and that a model can't know."""

import argparse
import ast
import io
import logging
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple
from unittest import TestCase

from swe_tasks.task.folder import TEST_PATCH
from swe_tasks.task.patch import Patch

from .changed_modules import ChangedModule
from .findings import Finding, warning
from .givens import Givens
from .syntax import last_name

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_COMMON_TYPES = (
    *(str, bytes, int, float, list, dict, set, OSError, Path, io.StringIO, re.Match),
    *(TestCase, logging.LogRecord, argparse.ArgumentParser),
)
# An object of a test may have these from anywhere. The last are those of pytest and of mocks.
_COMMON_ATTRIBUTES = frozenset(
    [name for kind in _COMMON_TYPES for name in dir(kind)]
    + ["value", "type", "out", "err", "text", "message", "called", "calls", "stdout", "stderr"]
)
_ANY_CALLEE = "*"
_TAKES_A_NAME = frozenset({"getattr", "setattr", "delattr", "hasattr", "object"})
_TAKES_A_DOTTED_NAME = frozenset({"patch", "setattr", "delattr", "import_module", "__import__"})


class _Use(NamedTuple):
    """A name in a test. Its `owner` is the module or the callee, or empty if that is unknown."""

    kind: Literal["member", "keyword"]
    owner: str
    name: str


def check_names(
    tests: list[ChangedModule], code: list[ChangedModule], solution: Patch, givens: Givens
) -> Iterator[Finding]:
    """Find each new module, member, keyword or file that the tests use and nothing gives."""
    new_names = _NewNames(code, givens)
    own_names: set[str] = set()  # an object with such a member may be the tests' own
    for module in tests:
        own_names.update(_members(module.after))
    reported: set[str] = set()
    for module in tests:
        uses = set(_uses(module.after)) - set(_uses(module.before))
        names = set(_new_files_named(module, solution, givens))
        for use in uses:
            if givens.states_name(use.name) or (not use.owner and use.name in own_names):
                continue
            if new_names.holds(use):
                names.add(use.name)
        for name in sorted(names - reported):
            message = (
                f"{module.section.path} needs `{name}`, which only the solution gives, so it would "
                "reject another correct fix. State the name in the instruction, or test without it."
            )
            yield warning("unstated-name", TEST_PATCH, message, module.line_with(name))
        reported |= names


class _NewNames:
    """The names that a solution brings in."""

    def __init__(self, code: list[ChangedModule], givens: Givens) -> None:
        self._givens = givens
        self._globals: defaultdict[str, set[str]] = defaultdict(set)  # by their module's last name
        self._keywords: defaultdict[str, set[str]] = defaultdict(set)  # by function or class
        self._members: set[str] = set()
        self._modules: set[str] = set()
        for module in code:
            self._add(module)

    def holds(self, use: _Use) -> bool:
        """Whether a use needs a new name. Where its owner is unknown, any old namesake will do."""
        if use.kind == "keyword":
            if use.name in self._keywords[use.owner]:
                return True
            is_new = any(use.name in names for names in self._keywords.values())
        elif use.name in self._globals[use.owner.rpartition(".")[2]]:
            return True
        elif use.owner:
            is_new = use.name in self._members or use.name in self._modules
        else:
            is_new = use.name in self._members and use.name not in _COMMON_ATTRIBUTES
        return is_new and not self._givens.base_has_name(use.name)

    def _add(self, module: ChangedModule) -> None:
        path = PurePosixPath(module.section.path)
        name = path.parent.name if path.stem == "__init__" else path.stem
        new_members = _members(module.after) - _members(module.before)
        if not module.is_whole:
            # A line by itself may assign an old name again, or override a method.
            defined = {_defined_name(node) for node in module.after.body}
            self._members.update(member for member in new_members if member in defined)
            self._members.update(member for member in new_members if member.startswith("_"))
        else:
            self._members.update(new_members)
            old_globals = _globals(module.before)
            if old_globals.isdisjoint({"*", "__getattr__"}):
                self._globals[name].update(_globals(module.after) - old_globals)
        if module.section.old != module.section.new:
            self._modules.add(name)
            if not module.section.old and path.stem != "__init__":
                self._globals[path.parent.name].add(name)
        old_parameters = _parameters(module.before)
        for function, parameters in _parameters(module.after).items():
            old = old_parameters.get(function, set())
            if "**" in old:
                self._keywords[_ANY_CALLEE].update(parameters - old)
            elif module.is_whole or function in old_parameters:
                self._keywords[function].update(parameters - old)


def _uses(syntax: ast.Module) -> Iterator[_Use]:
    """The names that a test file asks of code outside the standard library."""
    imported = {}  # the dotted name behind each local one
    for node in ast.walk(syntax):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for local, dotted, whole in _imports(node):
                imported[local] = dotted
                yield from _dotted_uses(whole)
    for node in ast.walk(syntax):
        if isinstance(node, ast.Attribute) and not node.attr.startswith("__"):
            owner = _dotted(node.value, imported)
            if not _is_standard(owner):
                yield _Use("member", owner, node.attr)
        elif isinstance(node, ast.Call):
            yield from _call_uses(node, imported)


def _call_uses(call: ast.Call, imported: dict[str, str]) -> Iterator[_Use]:
    """A call's keywords, and the names that it takes as strings, as `mock.patch` does."""
    dotted = _dotted(call.func, imported)
    callee = dotted.rpartition(".")[2] or last_name(call.func)
    match call.args:
        case [ast.Constant(value=str(target)), *_] if callee in _TAKES_A_DOTTED_NAME:
            yield from _dotted_uses(target)
        case [owner, ast.Constant(value=str(name)), *_] if callee in _TAKES_A_NAME:
            yield _Use("member", _dotted(owner, imported), name)
    if not _is_standard(dotted):
        for keyword in call.keywords:
            if keyword.arg:
                yield _Use("keyword", callee, keyword.arg)


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str, str]]:
    """For each name of an import: what it binds, what that stands for, and all that it loads."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            dotted = f"{node.module or ''}.{alias.name}"
            yield alias.asname or alias.name, dotted, dotted
        elif alias.asname:
            yield alias.asname, alias.name, alias.name
        else:
            package = alias.name.partition(".")[0]
            yield package, package, alias.name


def _dotted_uses(dotted: str) -> Iterator[_Use]:
    if _is_standard(dotted):
        return
    parts = dotted.split(".")
    for index, name in enumerate(parts):
        if name.isidentifier():
            yield _Use("member", ".".join(parts[:index]) or ".", name)


def _dotted(node: ast.AST, imported: dict[str, str]) -> str:
    """The full name of `a.b.c`, if `a` is imported. Otherwise it is empty."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name) and node.id in imported:
        return ".".join([imported[node.id], *attributes])
    return ""


def _is_standard(dotted: str) -> bool:
    package = dotted.partition(".")[0]
    return package == "mock" or package in sys.stdlib_module_names


def _defined_name(node: ast.stmt) -> str:
    """The name of a class, or of a function that is no method. Empty for other statements."""
    if isinstance(node, _Function) and _keywords_of(node).isdisjoint({"self", "cls"}):
        return node.name
    return node.name if isinstance(node, ast.ClassDef) else ""


def _members(syntax: ast.Module) -> set[str]:
    """The names that a file gives to its module, its classes and their objects."""
    names = _globals(syntax)
    for node in ast.walk(syntax):
        if isinstance(node, ast.ClassDef):
            names |= _globals(node)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.attr)
    return names


def _globals(scope: ast.Module | ast.ClassDef) -> set[str]:
    """The names that a module or a class binds, also under `if` and `try`."""
    names = set()
    pending: list[ast.AST] = list(scope.body)
    while pending:
        node = pending.pop()
        if isinstance(node, _Function | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names.update(local for local, _, _ in _imports(node))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        else:
            pending += ast.iter_child_nodes(node)
    return names


def _parameters(syntax: ast.Module) -> dict[str, set[str]]:
    """The keywords of each function and class, with `**` for one that takes any."""
    by_name: defaultdict[str, set[str]] = defaultdict(set)
    for node in ast.walk(syntax):
        if isinstance(node, _Function) and node.name != "__init__":
            by_name[node.name] |= _keywords_of(node)
        elif isinstance(node, ast.ClassDef):
            by_name[node.name] |= _keywords_of_class(node)
    return by_name


def _keywords_of(function: _Function) -> set[str]:
    arguments = function.args
    names = {argument.arg for argument in (*arguments.args, *arguments.kwonlyargs)}
    return names | {"**"} if arguments.kwarg else names


def _keywords_of_class(node: ast.ClassDef) -> set[str]:
    """Those of its `__init__`. Without one, it has its fields, and may inherit any."""
    fields = {"**"} if node.bases else set()
    for statement in node.body:
        if isinstance(statement, _Function) and statement.name == "__init__":
            return _keywords_of(statement)
        if isinstance(statement, ast.AnnAssign):
            fields.add(last_name(statement.target))
    return fields


def _new_files_named(module: ChangedModule, solution: Patch, givens: Givens) -> Iterator[str]:
    """The names of the solution's new files that end a string of the test file."""
    endings = set()
    for node in ast.walk(module.after):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            endings.add(node.value.rpartition("/")[2])
    for section in solution.sections:
        name = PurePosixPath(section.path).name
        if section.old or "." not in name or name not in endings:
            continue
        if not (givens.states_phrase(name) or givens.base_has_name(name)):
            yield name
