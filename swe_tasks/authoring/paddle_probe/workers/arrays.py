"""Make a request's arrays, and describe those that a call gives."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

from .forks import Message

np = import_module("numpy")

_MAX_VALUES = 2000


def inputs(request: Message) -> Message:
    return {name: eval(source, {"np": np}) for name, source in request["inputs"].items()}


def numbered(result: Any) -> Message:
    """Return a call's outputs by their position."""
    parts = result if isinstance(result, list | tuple) else [result]
    return {str(number): part for number, part in enumerate(parts)}


def attempt(step: Callable[[], Message]) -> Message:
    """Run a step that gives arrays by name, and return how it ended."""
    try:
        arrays = {name: _describe(value) for name, value in step().items()}
    except Exception as error:
        return {"status": "raised", "message": f"{type(error).__name__}: {_cause(error)}"}
    return {"status": "returned", "arrays": arrays}


def ask_numpy(request: Message) -> Message:
    names = {"np": np, **inputs(request)}
    return attempt(lambda: numbered(eval(request["numpy"], names)))


def dtype(value: Any) -> str:
    return str(value.dtype).removeprefix("paddle.")


def _cause(error: Exception) -> str:
    """Return an error's text, without the traceback that a static program puts before it."""
    text = re.split(r"^\s+\w+Error: ", str(error), flags=re.MULTILINE)[-1]
    return " ".join(text.split())[:300]


def _describe(value: Any) -> Message:
    if not hasattr(value, "shape"):
        value = np.asarray(value)
    shape, values = list(value.shape), []
    if 0 not in shape:
        flat = np.array(value).ravel()[:_MAX_VALUES]
        if flat.dtype.kind == "c":
            flat = np.stack([flat.real, flat.imag], -1).ravel()
        values = [float(f"{number:.7g}") for number in flat.astype("float64")]
    return {"shape": shape, "dtype": dtype(value), "values": values}
