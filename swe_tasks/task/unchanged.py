"""Tell whether a test patch leaves a test as it was."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from ..harness.job import File

# What runs around a test though the test doesn't name it.
_IMPLICIT = re.compile(r"(set_?up|tear_?down).*|pytestmark|pytest_generate_tests", re.IGNORECASE)


def is_unchanged(name: str, old: File, new: File | None) -> bool:
    """Whether the test `name`, with all that it uses in its own file, is the same in both."""
    if old == new or not new:
        return old == new
    try:
        before, after = (_reach(ast.parse(file.data), name) for file in (old, new))
    except (SyntaxError, ValueError, RecursionError):
        return False
    return bool(before) and before == after


def _reach(module: ast.Module, name: str) -> list[str]:
    """The code that a test such as `Class::test_x[1]` stands on. Empty if it is not there."""
    *classes, function = name.partition("[")[0].split("::")
    scope: dict[str, list[ast.AST]] = defaultdict(list)
    _bind(module.body, scope)
    pending, members = list(classes), set[str]()
    while pending:  # a class's members, and those of its bases, join the scope
        for node in list(scope.get(pending.pop(), ())):
            if isinstance(node, ast.ClassDef):
                members |= _bind(node.body, scope)
                scope[node.name].remove(node)
                scope[node.name] += [*node.decorator_list, *node.bases, ast.Constant(node.name)]
                pending += [base.id for base in node.bases if isinstance(base, ast.Name)]
    if (classes or [function])[0] not in scope:
        return []
    pending = [*classes, function]
    for key, nodes in scope.items():
        # A test that is inherited from another file may use any member of its class.
        may_be_used = function not in scope and key in members and not key.startswith("test")
        if may_be_used or _IMPLICIT.fullmatch(key) or any(map(_is_autouse, nodes)):
            pending.append(key)
    reached: dict[str, list[ast.AST]] = {}
    while pending:
        if (key := pending.pop()) not in reached:
            reached[key] = scope.get(key, [])
            pending += [used for node in reached[key] for used in _names(node)]
    return [ast.dump(node) for key in sorted(reached) for node in reached[key]]


def _bind(body: list[ast.stmt], scope: dict[str, list[ast.AST]]) -> set[str]:
    """File each statement under the names that it may define or alter."""
    bound: list[tuple[str, ast.AST]] = []
    for node in body:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                bound.append((node.name, node))
            case ast.Import() | ast.ImportFrom():
                source = getattr(node, "module", "")
                for alias in node.names:
                    key = alias.asname or alias.name.partition(".")[0]
                    bound.append((key, ast.Constant(f"{source} {alias.name}")))
            case ast.Assign(targets=[ast.Name(id=key)]) | ast.AnnAssign(target=ast.Name(id=key)):
                bound.append((key, node))
            case _:
                bound += [(key, node) for key in sorted(set(_names(node)))]
    for key, statement in bound:
        scope[key].append(statement)
    return {key for key, _ in bound}


def _names(node: ast.AST) -> Iterator[str]:
    """Also arguments and strings, by which a test asks for a fixture."""
    for part in ast.walk(node):
        match part:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.arg(arg=name):
                yield name
            case ast.Constant(value=str(name)):
                yield name


def _is_autouse(node: ast.AST) -> bool:
    return any("autouse" in ast.dump(mark) for mark in getattr(node, "decorator_list", ()))
