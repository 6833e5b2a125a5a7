"""Run the canaries through pytest, once its session has ended."""

import contextlib
import gc
from pathlib import Path
from typing import Callable, List

import pytest

from . import canaries, pytest_compat


def disarmed_in_pytest(session: pytest.Session, passes: Callable[[pytest.Item], bool]) -> List[str]:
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


def _collect(session: pytest.Session) -> List[pytest.Item]:
    """The canaries, as items of `session`. No conftest applies to them."""
    module = pytest_compat.imported_module(
        session, Path(canaries.__file__), canaries, nodeid="test_checks.py"
    )
    items: List[pytest.Item] = [
        pytest_compat.function(module, function.__name__)
        for function in (canaries.test_reports, canaries.test_assertions)
    ]
    case = module.ihook.pytest_pycollect_makeitem(
        collector=module, name=canaries.TestUnittest.__name__, obj=canaries.TestUnittest
    )
    if isinstance(case, pytest.Collector):  # not where pytest's unittest plugin is switched off
        items += case.collect()  # type: ignore[arg-type]
    for item in items:
        if isinstance(item, pytest.Function):
            # The project's automatic fixtures are not meant for these.
            pytest_compat.drop_fixtures(item)
    return items
