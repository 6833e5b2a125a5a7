"""Build and verify datasets of software-engineering tasks.

The names below are the whole public API. Every module under this package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .errors import SweTasksError
    from .pipeline.api import verify
    from .verdict.models import TaskResult

__all__ = ["SweTasksError", "TaskResult", "verify"]

_HOMES = {"SweTasksError": "errors", "TaskResult": "verdict.models", "verify": "pipeline.api"}


def __getattr__(name: str) -> object:
    """Import on first use, so that the command starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
