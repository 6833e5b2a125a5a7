"""Tell a hunk that can't matter from one that the tests have missed."""

import ast
import re
import sys

_DOCUMENTS = re.compile(r"\.(md|rst|pyi)$|(^|/)(CHANGE\w*|NEWS|AUTHORS)(\.txt)?$")
_C_FAMILY = re.compile(r"\.(c|cc|cpp|h|hpp|cu|cuh)$")
_C_TOKENS = re.compile(
    r'"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/|#\s*include[^\n]*|\w+|\S', re.DOTALL
)
_C_COMMENT_OR_INCLUDE = re.compile(r"//|/\*|#\s*include")


def why_harmless(path: str, without: bytes, whole: bytes) -> str | None:
    """Why the file behaves the same without a hunk as with it, if it must.

    Call this once the file is known to build without the hunk.
    """
    if _DOCUMENTS.search(path):
        return "it is documentation"
    if path.endswith(".py"):
        is_package = path.rpartition("/")[2] == "__init__.py"
        try:
            same = _python_code(without, is_package) == _python_code(whole, is_package)
        except (SyntaxError, ValueError):
            return None
        if same:
            return "it changes only comments, docstrings or unused imports"
    if _C_FAMILY.search(path) and _c_code(without) == _c_code(whole):
        return "it changes only comments or includes"
    return None


def _c_code(source: bytes) -> list[str]:
    """The tokens of a C or C++ file, without its comments and includes."""
    tokens = _C_TOKENS.findall(source.decode(errors="replace"))
    return [token for token in tokens if not _C_COMMENT_OR_INCLUDE.match(token)]


def _python_code(source: bytes, is_package: bool) -> str:
    """The syntax tree of a Python file as text, without its docstrings and unused imports."""
    tree = ast.parse(source)
    used = {"*", "annotations"}  # these imports have an effect though no code names them
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            used.add(node.id)
        elif isinstance(node, ast.Constant):
            used.add(str(node.value))  # as in __all__
        elif isinstance(node, ast.Import | ast.ImportFrom):
            used.update(_exported_names(node, is_package))
    return ast.dump(_InertCodeRemover(used).visit(tree))


def _exported_names(node: ast.Import | ast.ImportFrom, is_package: bool) -> list[str]:
    """The names that an import offers to other modules, though its own may not use them.

    Those are the names of `import a as a`, and all that an `__init__.py` takes from outside the
    standard library.
    """
    names = []
    for alias in node.names:
        module = alias.name
        if isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
        is_standard = module.partition(".")[0] in sys.stdlib_module_names
        if alias.asname == alias.name or (is_package and not is_standard):
            names.append(_bound_name(alias))
    return names


class _InertCodeRemover(ast.NodeTransformer):
    """Removes docstrings, other bare constants, and the imports of names that are not `used`."""

    def __init__(self, used: set[str]) -> None:
        self._used = used

    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.stmt | None:
        node.names = [alias for alias in node.names if _bound_name(alias) in self._used]
        return node if node.names else None

    visit_ImportFrom = visit_Import  # noqa: N815


def _bound_name(alias: ast.alias) -> str:
    """The name that an import defines: `a` for `import a.b`."""
    return (alias.asname or alias.name).split(".")[0]
