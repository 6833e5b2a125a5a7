"""The names that a module imports."""

import ast
from functools import lru_cache

from swe_tasks.task.syntax_tree import parse_or_empty


@lru_cache(maxsize=8192)  # `mine` meets most files again in the next commit
def imports_of(module: str, source: bytes, *, at_top_level: bool) -> frozenset[str]:
    """The dotted names that a module imports, anywhere or only as it is loaded."""
    syntax = parse_or_empty(source)
    names: set[str] = set()
    for node in syntax.body if at_top_level else ast.walk(syntax):
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Assign | ast.Call):
            names.update(_imported_names(node, module))
    return frozenset(names)


def _imported_names(node: ast.AST, importer: str) -> list[str]:
    """The dotted names that a node imports. A relative one is spelled from the tree's root."""
    match node:
        case ast.Import(names=aliases):
            return [alias.name for alias in aliases]
        case ast.ImportFrom(module=module, names=aliases, level=level):
            parts = importer.split("/")[:-level] if level else []
            if module:
                parts.append(module)
            return [".".join([*parts, alias.name]) for alias in aliases]
        case ast.Assign(targets=[ast.Name(id="pytest_plugins")], value=value):
            return _strings_in(value)
        case ast.Call(
            func=ast.Name(id="import_module" | "__import__")
            | ast.Attribute(attr="import_module" | "importorskip"),
            args=[first, *_],
        ):
            return _strings_in(first)
    return []


def _strings_in(node: ast.AST) -> list[str]:
    return [str(part.value) for part in ast.walk(node) if isinstance(part, ast.Constant)]
