"""A project's teardowns, where each file and each class has a process of its own."""

from __future__ import annotations

import atexit
import inspect
import os
import unittest
from collections.abc import Callable
from typing import NoReturn

import pytest


def finish(config: pytest.Config) -> NoReturn:
    """Let the project clean up for the next process.

    pytest's own ending takes as long as a small task's tests, so it is left out if nobody waits.
    """
    hooks = (config.hook.pytest_sessionfinish, config.hook.pytest_unconfigure)
    homes = (call.function.__module__ for hook in hooks for call in hook.get_hookimpls())
    if config.getoption("xmlpath", None) or any(not str(h).startswith("_pytest.") for h in homes):
        pytest.exit("finished", returncode=0)
    atexit._run_exitfuncs()
    os._exit(0)


def undoes_its_import(items: list[pytest.Item]) -> bool:
    """Then the first class's teardown would take away what the next class's fork relies on."""
    module = getattr(items[0], "module", None) if items else None
    if hasattr(module, "tearDownModule") or hasattr(module, "teardown_module"):
        return True
    fixtures = {
        fixture
        for item in items
        if isinstance(item, pytest.Function)
        for versions in item._fixtureinfo.name2fixturedefs.values()
        for fixture in versions
    }
    wide = (fixture.func for fixture in fixtures if fixture.scope not in ("function", "class"))
    return any(map(_tears_down_data, wide)) or bool(vars(unittest.case)["_module_cleanups"])


def _tears_down_data(fixture: Callable[..., object]) -> bool:
    """Whether it has a teardown, and uses a path or a resource that its module holds."""
    if not inspect.isgeneratorfunction(fixture):
        return False
    used = (fixture.__globals__.get(name) for name in fixture.__code__.co_names)
    return any(
        os.path.exists(value)
        if isinstance(value, (str, os.PathLike))
        else hasattr(type(value), "close") or hasattr(type(value), "cleanup")
        for value in used
    )
