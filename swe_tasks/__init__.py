"""Build and verify datasets of software-engineering tasks.

The names below are the whole public API. Every module under this package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .errors import SweTasksError
    from .export.loaded_tasks import LoadedTask, load_tasks
    from .pipeline.api import verify
    from .pipeline.grader import Grader
    from .verdict.grades import Grade
    from .verdict.models import TaskResult

__all__ = ["Grade", "Grader", "LoadedTask", "SweTasksError", "TaskResult", "load_tasks", "verify"]

_HOMES = {
    "Grade": "verdict.grades",
    "Grader": "pipeline.grader",
    "LoadedTask": "export.loaded_tasks",
    "SweTasksError": "errors",
    "TaskResult": "verdict.models",
    "load_tasks": "export.loaded_tasks",
    "verify": "pipeline.api",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that the command starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
