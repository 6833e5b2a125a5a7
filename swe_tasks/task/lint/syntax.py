"""A test file's tests, definitions and imports, as far as its syntax shows them."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from swe_tasks.task.syntax_tree import parse

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Module:
    """One parsed Python file. Raises `SyntaxError` for source that can't be parsed."""

    def __init__(self, source: str | bytes) -> None:
        self.tests: dict[str, _Function] = {}  # by a name such as `TestMean::test_empty`
        # The functions, classes and assignments of each name, in whichever class they stand.
        self.definitions: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self.imports: dict[str, str] = {}  # the module that each name comes from
        self.inheriting_classes: set[str] = set()  # dumps of those that may inherit their tests
        self._add_body(parse(source).body, prefix="")

    def changed_tests(self, before: "Module") -> list[str]:
        """The names of the tests that are new, or differ from those in `before`."""
        changed = []
        for name, test in self.tests.items():
            if name not in before.tests or ast.dump(test) != ast.dump(before.tests[name]):
                changed.append(name)
        return changed

    def walk_from(self, roots: list[ast.AST]) -> Iterator[ast.AST]:
        """Each node of `roots`, and of the helpers, fixtures and constants that they name.

        An import inside a function joins `imports` when the walk reaches it.
        """
        seen = set(roots)
        pending = list(roots)
        while pending:
            for node in ast.walk(pending.pop()):
                self._add_import(node)
                yield node
                for definition in self._definitions_named_by(node):
                    if definition not in seen:
                        seen.add(definition)
                        pending.append(definition)

    def _definitions_named_by(self, node: ast.AST) -> list[ast.AST]:
        # `stats.mean` is not this file's `mean`, but `self.mean` may be.
        if isinstance(node, ast.Attribute) and first_name(node) in self.imports:
            return []
        return self.definitions.get(last_name(node), [])

    def _add_body(self, body: list[ast.stmt], prefix: str) -> None:
        """Add the statements of the file, or of the class whose tests' names have `prefix`."""
        for statement in body:
            if isinstance(statement, _Function):
                self._add_function(statement, prefix)
            elif isinstance(statement, ast.ClassDef):
                self._add_class(statement, prefix)
            else:
                self._add_other_statement(statement)

    def _add_function(self, function: _Function, prefix: str) -> None:
        self.definitions[function.name].append(function)
        is_fixture = any("fixture" in ast.unparse(node) for node in function.decorator_list)
        if function.name.startswith("test") and not is_fixture:
            self.tests[prefix + function.name] = function

    def _add_class(self, node: ast.ClassDef, prefix: str) -> None:
        self.definitions[node.name].append(node)
        bases = [ast.unparse(base) for base in node.bases]
        if bases or node.name.startswith("Test"):
            self._add_body(node.body, f"{prefix}{node.name}::")
        if any(self._may_have_tests(base) for base in bases):
            self.inheriting_classes.add(ast.dump(node))

    def _may_have_tests(self, base: str) -> bool:
        """Whether a base class is anything but an imported `TestCase`."""
        return base in self.definitions or not base.endswith("TestCase")

    def _add_other_statement(self, statement: ast.stmt) -> None:
        for node in ast.walk(statement):
            self._add_import(node)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.definitions[node.id].append(statement)

    def _add_import(self, node: ast.AST) -> None:
        """Add the names that `node` imports, if it is an import."""
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                self.imports[alias.asname or package] = alias.name
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            for alias in node.names:
                self.imports[alias.asname or alias.name] = module


def parses(source: str | bytes) -> bool:
    """Whether `source` is valid Python."""
    try:
        parse(source)
    except SyntaxError:
        return False
    return True


def last_name(node: ast.AST) -> str:
    """The `c` of `a.b().c`, or the name of a variable or an argument. Empty for other nodes."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.arg(arg=name):
            return name
    return ""


def first_name(node: ast.AST) -> str:
    """The `a` of `a.b().c`."""
    while isinstance(node, ast.Attribute | ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return last_name(node)
