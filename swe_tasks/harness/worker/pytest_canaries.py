"""Run the canaries through pytest, once its session has ended."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable
from pathlib import Path

import pytest

from . import canaries, pytest_compat


def disarmed_in_pytest(session: pytest.Session, passes: Callable[[pytest.Item], bool]) -> list[str]:
    """Have `passes` run each canary as an item of `session`, and return the disarmed checks."""
    plugins = session.config.pluginmanager
    for name in pytest_compat.PLUGINS_UNFIT_FOR_CANARIES:
        if plugins.has_plugin(name):
            plugins.unregister(name=name)
    disarmed = []
    gc.disable()  # a warning from the tests' garbage must fail the session, and not a canary
    for item in _collect(session):
        with contextlib.suppress(Exception):  # a plugin may know only the project's tests
            if passes(item):
                disarmed.append(canaries.GUARDED_CHECKS[item.name])
    gc.enable()
    return disarmed


def _collect(session: pytest.Session) -> list[pytest.Item]:
    """The canaries, as items of `session`. No conftest applies to them."""
    module = pytest_compat.ImportedModule.from_parent(
        session, path=Path(canaries.__file__), nodeid="test_checks.py"
    )
    module.imported = canaries
    items: list[pytest.Item] = [
        pytest.Function.from_parent(module, name=function.__name__)
        for function in (canaries.test_reports, canaries.test_assertions)
    ]
    case = module.ihook.pytest_pycollect_makeitem(
        collector=module, name=canaries.TestUnittest.__name__, obj=canaries.TestUnittest
    )
    if isinstance(case, pytest.Collector):  # not where pytest's unittest plugin is switched off
        items += case.collect()  # type: ignore[arg-type]
    for item in items:
        if isinstance(item, pytest.Function):
            pytest_compat.drop_fixtures(
                item
            )  # the project's automatic fixtures are not meant for these
    return items
