"""Tell whether a test patch leaves a test as it was.

A test counts with all that it may use in its own file: helpers, fixtures, constants and imports.
Names are matched by their spelling alone, so a doubtful case counts as a change.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from swe_tasks.harness.contract.files import File

# What runs around a test though the test doesn't name it.
_IMPLICIT = re.compile(r"(set_?up|tear_?down).*|pytestmark|pytest_generate_tests", re.IGNORECASE)

# For each name, the code that may define or alter it.
_Scope = defaultdict[str, list[ast.AST]]


def is_unchanged(name: str, old: File, new: File | None) -> bool:
    """Whether the test `name`, with all that it uses in its own file, is the same in both."""
    if old == new:
        return True
    if not new:
        return False
    try:
        before = _code_of_test(ast.parse(old.data), name)
        after = _code_of_test(ast.parse(new.data), name)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return bool(before) and before == after


def _code_of_test(module: ast.Module, test: str) -> list[str]:
    """The code that a test such as `Class::test_x[1]` uses, as dumps. Empty if it is not there."""
    parts = test.partition("[")[0].split("::")
    *classes, function = parts
    scope: _Scope = defaultdict(list)
    _add_to_scope(module.body, scope)
    members = _open_classes(classes, scope)
    if parts[0] not in scope:
        return []
    roots = parts + [name for name, nodes in scope.items() if _runs_unasked(name, nodes)]
    if function not in scope:
        # A test that is inherited from another file may use any member of its class.
        roots += [name for name in members if not name.startswith("test")]
    dumps = []
    for name in sorted(_reachable_names(roots, scope)):
        dumps += [ast.dump(node) for node in scope.get(name, [])]
    return dumps


def _open_classes(classes: list[str], scope: _Scope) -> set[str]:
    """Add the members of these classes and of their bases to `scope`, and return their names.

    Only a class's head stays under its own name, so that one test does not depend on the others.
    """
    members: set[str] = set()
    pending = list(classes)
    while pending:
        for node in list(scope.get(pending.pop(), ())):
            if isinstance(node, ast.ClassDef):
                members |= _add_to_scope(node.body, scope)
                scope[node.name].remove(node)
                scope[node.name] += [*node.decorator_list, *node.bases, ast.Constant(node.name)]
                pending += [base.id for base in node.bases if isinstance(base, ast.Name)]
    return members


def _reachable_names(roots: list[str], scope: _Scope) -> set[str]:
    """`roots`, the names that their code uses, and so on."""
    reached = set()
    pending = list(roots)
    while pending:
        name = pending.pop()
        if name not in reached:
            reached.add(name)
            for node in scope.get(name, []):
                pending += _names_in(node)
    return reached


def _add_to_scope(body: list[ast.stmt], scope: _Scope) -> set[str]:
    """Add each statement under the names that it may define or alter, and return those names."""
    names = set()
    for statement in body:
        for name, code in _bindings(statement):
            scope[name].append(code)
            names.add(name)
    return names


def _bindings(statement: ast.stmt) -> Iterator[tuple[str, ast.AST]]:
    """Each name that a statement may define or alter, with the code that stands for it."""
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield statement.name, statement
        case ast.Import() | ast.ImportFrom():
            # Each name by itself, so that importing one more changes no test.
            source = getattr(statement, "module", "")
            for alias in statement.names:
                name = alias.asname or alias.name.partition(".")[0]
                yield name, ast.Constant(f"{source} {alias.name}")
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            yield name, statement
        case _:
            for name in set(_names_in(statement)):
                yield name, statement


def _names_in(node: ast.AST) -> Iterator[str]:
    """The names that code uses. Arguments and strings count, as they can ask for a fixture."""
    for part in ast.walk(node):
        match part:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.arg(arg=name):
                yield name
            case ast.Constant(value=str(name)):
                yield name


def _runs_unasked(name: str, nodes: list[ast.AST]) -> bool:
    """Whether this is a set-up, a teardown, a hook or an autouse fixture."""
    return bool(_IMPLICIT.fullmatch(name)) or any(_is_autouse(node) for node in nodes)


def _is_autouse(node: ast.AST) -> bool:
    decorators = getattr(node, "decorator_list", ())
    return any("autouse" in ast.dump(decorator) for decorator in decorators)
