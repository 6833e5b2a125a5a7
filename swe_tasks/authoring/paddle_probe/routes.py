"""The routes by which an operator is reached, and how a call is spelled on each."""

import ast
from collections.abc import Container
from dataclasses import dataclass
from typing import Literal, get_args

Route = Literal[
    "dynamic", "static", "static-unknown", "to_static", "to_static-unknown", "method", "in-place"
]
ROUTES: tuple[Route, ...] = get_args(Route)
STATIC_ROUTES: tuple[Route, ...] = ("static", "static-unknown", "to_static", "to_static-unknown")


@dataclass(frozen=True)
class Spelling:
    code: str
    requires: str = ""  # an attribute of `paddle` that a release may lack, such as `Tensor.sin_`


def spell(code: str, operator: str, inputs: Container[str], route: Route) -> Spelling | None:
    """Return a function's call as it is written on a route, or None if it has no such form."""
    if route not in ("method", "in-place"):
        return Spelling(code)
    tree = ast.parse(code, mode="eval")
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Attribute() as function, args=[ast.Name() as first, *_]):
                module = ast.unparse(function.value)
                is_function = module.partition(".")[0] in ("paddle", "F")
                if is_function and function.attr == operator and first.id in inputs:
                    requires = _rewrite(node, function, route)
                    return Spelling(ast.unparse(tree), requires)
    return None


def _rewrite(call: ast.Call, function: ast.Attribute, route: Route) -> str:
    """Turn a function's call into the route's form, and return the attribute that it requires."""
    if route == "in-place":
        function.attr += "_"
        # An input is a leaf that needs a gradient, so only a copy of it may be changed.
        call.args[0] = ast.Call(ast.Attribute(call.args[0], "clone"), [], [])
        if ast.unparse(function.value) == "F":
            return f"nn.functional.{function.attr}"
    function.value = call.args.pop(0)
    return f"Tensor.{function.attr}"
