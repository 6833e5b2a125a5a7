"""The code that shares a process with the tests stays within Python 3.6.

This reads the source. test_other_pythons.py runs it.
"""

import ast
from importlib.util import resolve_name

import pytest

from support import ROOT

HARNESS = ROOT / "swe_tasks/harness"
FILES = [
    *sorted(HARNESS.glob("portable/*.py")),
    *sorted(HARNESS.glob("worker/*.py")),
    HARNESS / "__init__.py",
    HARNESS / "contract/__init__.py",
    HARNESS / "contract/limits.py",
    HARNESS / "workspace/startup_hook.py",
    HARNESS / "builds/graft/load.py",
]
OWN_IMPORTS = ("harness.portable", "harness.worker", "harness.contract.limits")
NEWER_MODULES = {"__future__", "contextvars", "dataclasses", "importlib.metadata", "tomllib"}
NEWER_NAMES = {
    *("Final", "Literal", "Protocol", "TypedDict", "get_args", "cache", "cached_property"),
    *("is_relative_to", "removeprefix", "removesuffix", "unparse", "nullcontext"),
    *("missing_ok", "capture_output"),
}
BUILTIN_GENERICS = {"dict", "frozenset", "list", "set", "tuple", "type", "defaultdict", "deque"}


def executed_nodes(node):
    """All under `node`, without what is there for newer Pythons alone."""
    yield node
    if not (isinstance(node, ast.If) and "sys.version_info >=" in ast.unparse(node.test)):
        for child in ast.iter_child_nodes(node):
            yield from executed_nodes(child)


def is_too_new(node, package):
    match node:
        case ast.ImportFrom(module=module, level=level) if level:
            return not resolve_name("." * level + (module or ""), package).startswith(OWN_IMPORTS)
        case ast.ImportFrom(module=module):
            return module in {*NEWER_MODULES, "collections.abc"}
        case ast.alias(name=name) | ast.Attribute(attr=name) | ast.keyword(arg=name):
            return name in NEWER_MODULES | NEWER_NAMES
        case ast.Subscript(value=ast.Name(id=name)):
            return name in BUILTIN_GENERICS
        case (
            ast.arg(annotation=hint)
            | ast.AnnAssign(annotation=hint)
            | ast.FunctionDef(returns=hint)
        ):
            return hint is not None and any(isinstance(part, ast.BitOr) for part in ast.walk(hint))
    return False


def too_new(source, package="harness.worker"):
    tree = ast.parse(source, feature_version=(3, 6))
    return [ast.unparse(node) for node in executed_nodes(tree) if is_too_new(node, package)]


@pytest.mark.parametrize("file", FILES, ids=lambda file: str(file.relative_to(HARNESS)))
def test_it_uses_nothing_newer(file):
    package = ".".join(file.parent.relative_to(HARNESS.parent).parts)
    assert too_new(file.read_text(), package) == []


@pytest.mark.parametrize(
    "line",
    [
        "from __future__ import annotations",
        "from ..policy.links import leads_out",
        "import dataclasses",
        "names: list[str] = []",
        "def first() -> int | None: pass",
        "path.unlink(missing_ok=True)",
    ],
)
def test_the_check_finds_what_is_newer(line):
    assert len(too_new(line)) == 1
