"""A project's teardowns, where each file and each class has a process of its own."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from typing import NoReturn

import pytest

from . import compat


def finish(config: pytest.Config) -> NoReturn:
    """End this process, after the project has cleaned up for the next one.

    pytest's own ending takes as long as a small task's tests, so it is left out if nobody waits.
    """
    if config.getoption("xmlpath", None) or _has_closing_hooks(config):
        pytest.exit("finished", returncode=0)
    compat.run_exit_functions()
    os._exit(0)


def _has_closing_hooks(config: pytest.Config) -> bool:
    """Whether a conftest or a plugin waits for the end of the session."""
    hooks = [
        *config.hook.pytest_sessionfinish.get_hookimpls(),
        *config.hook.pytest_unconfigure.get_hookimpls(),
    ]
    return not all(compat.is_builtin_hook(hook.function) for hook in hooks)


def has_module_teardown(items: list[pytest.Item]) -> bool:
    """Whether the file of `items` tears down something that its classes share.

    If so, the first class's fork would take away what the next class's fork relies on.
    """
    module = getattr(items[0], "module", None) if items else None
    if hasattr(module, "tearDownModule") or hasattr(module, "teardown_module"):
        return True
    shared_fixtures = set()
    for item in items:
        if isinstance(item, pytest.Function):
            for scope, fixture in compat.fixtures_of(item):
                if scope not in ("function", "class") and inspect.isgeneratorfunction(fixture):
                    shared_fixtures.add(fixture)
    return any(map(_uses_module_data, shared_fixtures)) or compat.has_module_cleanups()


def _uses_module_data(fixture: Callable[..., object]) -> bool:
    """Whether a fixture uses a path or a resource that its module holds."""
    for name in fixture.__code__.co_names:
        value = fixture.__globals__.get(name)
        if isinstance(value, (str, os.PathLike)):
            if os.path.exists(value):
                return True
        elif hasattr(type(value), "close") or hasattr(type(value), "cleanup"):
            return True
    return False
