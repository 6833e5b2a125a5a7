"""Whether one test asserts nothing, or only reads source text. Doubt counts in its favour."""

import ast
import builtins
import re
import sys

from .findings import Code
from .syntax import Module, first_name, last_name

_ASSERTING_NAME = re.compile(
    r"assert|raises|warns|deprecated_call|^fail|(^|_)(check|verify|expect|compare)", re.IGNORECASE
)
_HELPER_MODULE = re.compile(r"test|helper|support|util|common|^\.", re.IGNORECASE)
_METHODS_THAT_ASSERT_NOTHING = ("skipTest", "subTest", "addCleanup")
_SET_UP_METHODS = ("setUp", "setUpClass", "setup_method", "setup_class")
_READS_SOURCE = frozenset({"getsource", "getsourcelines"})
_READS_FILE = frozenset({"open", "read_text", "read_bytes"})
_RUNS_CODE = re.compile(
    r"exec|eval|__import__|exec_module|import_module|run_path|run_module|subprocess|system|ctypes"
)
_SOURCE_FILE = re.compile(r"\.(py|pyi|c|cc|cpp|cu|h|hpp)$")


def find_weakness(module: Module, name: str, *, is_whole: bool) -> Code | None:
    """The code of what is weak in the test `name`, or None if it is sound.

    `is_whole` is false if `module` is only the part of a file that a patch shows.
    """
    roots: list[ast.AST] = [module.tests[name]]
    if not any(_may_assert(node, module, is_whole=is_whole) for node in module.walk_from(roots)):
        return "no-assertion"
    set_up = []
    for method in _SET_UP_METHODS:
        set_up += module.definitions[method]
    if "::" in name:  # a test in a class
        roots += set_up
    nodes = list(module.walk_from(roots))
    if _reads_source(nodes) and not any(_runs_code(node, module) for node in nodes):
        return "source-text-test"
    return None


def _may_assert(node: ast.AST, module: Module, *, is_whole: bool) -> bool:
    """Whether this node can fail a test on purpose."""
    match node:
        case ast.Assert(test=ast.Constant(value=value)):
            return not value
        case ast.Assert(test=ast.Tuple()):  # always true
            return False
        case ast.Assert():
            return True
        case ast.Raise(exc=exception):
            return exception is None or "Skip" not in ast.unparse(exception)
        case ast.Call(func=ast.Attribute(attr="assertTrue"), args=[ast.Constant(value=True)]):
            return False
        case ast.Call(func=callee):
            if last_name(callee) in module.definitions:
                return False  # the walk goes through its body
            if _ASSERTING_NAME.search(last_name(callee)):
                return True
            return _is_unseen_helper(callee, module, is_whole=is_whole)
    return False


def _is_unseen_helper(callee: ast.expr, module: Module, *, is_whole: bool) -> bool:
    """Whether a call goes to test code in another place, which may do the asserting."""
    owner = first_name(callee)
    if owner in ("self", "cls", "super"):
        return last_name(callee) not in _METHODS_THAT_ASSERT_NOTHING
    imported_from = module.imports.get(owner)
    if imported_from:
        return not _is_standard(imported_from) and bool(_HELPER_MODULE.search(imported_from))
    if not isinstance(callee, ast.Name) or hasattr(builtins, owner):
        return False
    # An unknown function may come from the rest of the file, or from `import *`.
    return not is_whole or "*" in module.imports


def _reads_source(nodes: list[ast.AST]) -> bool:
    """Whether the code asks `inspect` for source, or reads a file and names one of source."""
    names = {last_name(node) for node in nodes}
    if names & _READS_SOURCE:
        return True
    return bool(names & _READS_FILE) and any(_names_source_file(node) for node in nodes)


def _names_source_file(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value=str(text)):
            return bool(_SOURCE_FILE.search(text))
        case ast.Attribute(attr="__file__"):
            return True
    return False


def _runs_code(node: ast.AST, module: Module) -> bool:
    """Whether this node may run the code under test."""
    if _RUNS_CODE.fullmatch(last_name(node)):
        return True
    if not isinstance(node, ast.Call):
        return False
    imported_from = module.imports.get(first_name(node.func))
    return imported_from is not None and not _is_standard(imported_from)


def _is_standard(module_name: str) -> bool:
    """Whether a module belongs to pytest or to the standard library."""
    package = module_name.partition(".")[0]
    return package == "pytest" or package in sys.stdlib_module_names
