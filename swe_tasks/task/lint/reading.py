"""What a test does, as far as its file's syntax shows. Doubt counts in the test's favour."""

import ast
import builtins
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator

from .findings import Code

_Function = ast.FunctionDef | ast.AsyncFunctionDef

_ASSERTS = re.compile(
    r"assert|raises|warns|deprecated_call|^fail|(^|_)(check|verify|expect|compare)", re.IGNORECASE
)
_READS = frozenset({"open", "read_text", "read_bytes"})
_RUNS = re.compile(
    r"exec|eval|__import__|exec_module|import_module|run_path|run_module|subprocess|system|ctypes"
)
_SOURCE_NAME = re.compile(r"\.(py|pyi|c|cc|cpp|cu|h|hpp)$")
_HELPERS = re.compile(r"test|helper|support|util|common|^\.", re.IGNORECASE)
_SET_UP = ("setUp", "setUpClass", "setup_method", "setup_class")


class Module:
    def __init__(self, source: str | bytes) -> None:
        tree = _parse(source)
        self._definitions: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self._imports: dict[str, str] = {}  # name -> the module that it comes from
        self._tests: dict[str, _Function] = {}
        self.heirs: set[str] = set()  # classes that may inherit their tests
        self._collect(tree.body, "")

    @staticmethod
    def parses(source: str | bytes) -> bool:
        try:
            _parse(source)
        except SyntaxError:
            return False
        return True

    def changed_tests(self, before: "Module") -> list[str]:
        return [
            name
            for name, test in self._tests.items()
            if name not in before._tests or ast.dump(test) != ast.dump(before._tests[name])
        ]

    def weakness(self, name: str, *, is_whole: bool) -> Code | None:
        test = self._tests[name]
        if not any(self._asserts(node, is_whole=is_whole) for node in self._reach([test])):
            return "no-assertion"
        set_up = [node for hook in _SET_UP for node in self._definitions[hook] if "::" in name]
        nodes = list(self._reach([test, *set_up]))
        return "source-text-test" if _reads_source(nodes) and not self._runs_code(nodes) else None

    def _collect(self, body: list[ast.stmt], prefix: str) -> None:
        for node in body:
            if isinstance(node, _Function):
                self._definitions[node.name].append(node)
                is_fixture = any("fixture" in ast.unparse(d) for d in node.decorator_list)
                if node.name.startswith("test") and not is_fixture:
                    self._tests[prefix + node.name] = node
            elif isinstance(node, ast.ClassDef):
                self._definitions[node.name].append(node)
                bases = [ast.unparse(base) for base in node.bases]
                if bases or node.name.startswith("Test"):
                    self._collect(node.body, f"{prefix}{node.name}::")
                if any(
                    not base.endswith("TestCase") or base in self._definitions for base in bases
                ):
                    self.heirs.add(ast.dump(node))
            else:
                for inner in ast.walk(node):
                    self._note_import(inner)
                    if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
                        self._definitions[inner.id].append(node)

    def _note_import(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            self._imports |= {a.asname or a.name.partition(".")[0]: a.name for a in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            self._imports |= {a.asname or a.name: module for a in node.names}

    def _reach(self, roots: list[ast.AST]) -> Iterator[ast.AST]:
        """All of `roots`, and of the helpers, fixtures and constants that they name."""
        seen, pending = set(roots), list(roots)
        while pending:
            for node in ast.walk(pending.pop()):
                self._note_import(node)
                yield node
                # `stats.mean` is not this file's `mean`, but `self.mean` may be.
                if not (isinstance(node, ast.Attribute) and _root(node) in self._imports):
                    named = set(self._definitions.get(_name(node), ())) - seen
                    seen |= named
                    pending += named

    def _asserts(self, node: ast.AST, *, is_whole: bool) -> bool:
        match node:
            case ast.Assert(test=ast.Constant(value=value)):
                return not value
            case ast.Assert(test=ast.Tuple()):  # always true
                return False
            case ast.Assert():
                return True
            case ast.Raise(exc=exception):
                return not (exception and "Skip" in ast.unparse(exception))
            case ast.Call(func=ast.Attribute(attr="assertTrue"), args=[ast.Constant(value=True)]):
                return False
            case ast.Call(func=callee) if _name(callee) not in self._definitions:
                return bool(_ASSERTS.search(_name(callee))) or self._is_unseen_helper(
                    callee, is_whole=is_whole
                )
        return False

    def _is_unseen_helper(self, callee: ast.expr, *, is_whole: bool) -> bool:
        """Whether a call goes to test code in another place, which may do the asserting."""
        root = _root(callee)
        if root in ("self", "cls", "super"):
            return _name(callee) not in ("skipTest", "subTest", "addCleanup")
        if module := self._imports.get(root):
            return not _is_tool(module) and bool(_HELPERS.search(module))
        is_bare = isinstance(callee, ast.Name) and not hasattr(builtins, root)
        return is_bare and (not is_whole or "*" in self._imports)

    def _runs_code(self, nodes: list[ast.AST]) -> bool:
        for node in nodes:
            if _RUNS.fullmatch(_name(node)):
                return True
            if isinstance(node, ast.Call):
                module = self._imports.get(_root(node.func))
                if module and not _is_tool(module):
                    return True
        return False


def _parse(source: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # of the file's escapes, say
        try:
            return ast.parse(source)
        except (ValueError, RecursionError, MemoryError) as raised:
            raise SyntaxError(str(raised), ("", 1, 0, "")) from None


def _reads_source(nodes: list[ast.AST]) -> bool:
    names = set(map(_name, nodes))
    return bool({"getsource", "getsourcelines"} & names) or (
        bool(_READS & names) and any(map(_names_source, nodes))
    )


def _names_source(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and bool(_SOURCE_NAME.search(node.value))
    return isinstance(node, ast.Attribute) and node.attr == "__file__"


def _is_tool(module: str) -> bool:
    package = module.partition(".")[0]
    return package == "pytest" or package in sys.stdlib_module_names


def _name(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.arg(arg=name):
            return name
    return ""


def _root(node: ast.AST) -> str:
    """The `a` of `a.b().c`."""
    while isinstance(node, ast.Attribute | ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return _name(node)
