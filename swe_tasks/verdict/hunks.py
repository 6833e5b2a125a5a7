"""Tell a hunk that can't matter from one that the tests have missed."""

import ast
import re

_DOCUMENTS = re.compile(r"\.(md|rst|pyi)$|(^|/)(CHANGE\w*|NEWS|AUTHORS)(\.txt)?$")
_C_FAMILY = re.compile(r"\.(c|cc|cpp|h|hpp|cu|cuh)$")
_C_TOKENS = re.compile(
    r'"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/|#\s*include[^\n]*|\w+|\S', re.DOTALL
)


def why_harmless(path: str, without: bytes, whole: bytes) -> str | None:
    """Why the file behaves the same without a hunk as with it, if it must.

    Call this once the file is known to build without the hunk.
    """
    if _DOCUMENTS.search(path):
        return "it is documentation"
    if path.endswith(".py"):
        try:
            same = _python_code(without) == _python_code(whole)
        except (SyntaxError, ValueError):
            return None
        return "it changes only comments, docstrings or unused imports" if same else None
    if _C_FAMILY.search(path) and _c_code(without) == _c_code(whole):
        return "it changes only comments or includes"
    return None


def _c_code(source: bytes) -> list[str]:
    tokens = _C_TOKENS.findall(source.decode(errors="replace"))
    return [token for token in tokens if not re.match(r"//|/\*|#\s*include", token)]


def _python_code(source: bytes) -> str:
    tree = ast.parse(source)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    used |= {str(node.value) for node in ast.walk(tree) if isinstance(node, ast.Constant)}

    class Stripper(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
            return None if isinstance(node.value, ast.Constant) else node

        def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.stmt | None:
            keep = {"*", "annotations", *used}
            node.names = [a for a in node.names if (a.asname or a.name).split(".")[0] in keep]
            return node if node.names else None

        visit_ImportFrom = visit_Import  # noqa: N815

    return ast.dump(Stripper().visit(tree))
