"""Tests that must fail. One that passes shows that the code under test has disarmed a check.

They run after a runner's last test, so that no test of the project can see them.
"""

from __future__ import annotations

import contextlib
import sys
import unittest
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.machinery import PathFinder
from pathlib import Path

import pytest

from . import compat

_FILE = Path(__file__)
_THIS_MODULE = sys.modules[__name__]


def _nothing() -> None:
    pass


# The names of assertions, and arguments that each of them must reject.
_Cases = list[tuple[str, tuple[object, ...]]]

# assertEqual has a method of its own for some types.
_UNITTEST: _Cases = [
    ("assertEqual assertAlmostEqual assertIs assertGreater assertGreaterEqual", (1, 2)),
    ("assertNotEqual assertNotAlmostEqual assertIsNot assertLess", (1, 1)),
    ("assertEqual assertListEqual assertSequenceEqual assertCountEqual", ([1], [2])),
    ("assertEqual assertTupleEqual", ((1,), (2,))),
    ("assertEqual assertDictEqual", ({1: 1}, {})),
    ("assertEqual assertSetEqual", ({1}, {2})),
    ("assertEqual assertMultiLineEqual assertRegex", ("a", "b")),
    ("assertNotRegex assertNotIn", ("a", "a")),
    ("assertTrue assertIsNotNone", (None,)),
    ("assertFalse assertIsNone fail", (1,)),
    ("assertLessEqual", (2, 1)),
    ("assertIn", (1, [])),
    ("assertIsInstance", (1, str)),
    ("assertNotIsInstance", (1, int)),
    ("assertRaises assertWarns", (UserWarning, _nothing)),
    ("assertRaisesRegex assertWarnsRegex", (UserWarning, "", _nothing)),
]
_NUMPY_TESTING: _Cases = [
    ("assert_allclose assert_equal assert_array_equal assert_array_less", (2.0, 1.0)),
    ("assert_almost_equal assert_array_almost_equal assert_approx_equal", (2.0, 1.0)),
    ("assert_string_equal", ("a", "b")),
    ("assert_", (False,)),
    ("assert_raises", (UserWarning, _nothing)),
    ("assert_raises_regex", (UserWarning, "", _nothing)),
]
_HAS_NUMPY = bool(PathFinder.find_spec("numpy"))  # if not, one that is loaded is a test's stub
_NUMPY_COMPARISONS = ("allclose", "isclose", "array_equal")


def _accepts(check: Callable[..., object], *arguments: object) -> bool:
    """Whether `check` returns without raising."""
    with warnings.catch_warnings(), contextlib.suppress(BaseException):
        warnings.simplefilter("ignore")
        check(*arguments)
        return True
    return False


def _enter_without_raising(
    expect: Callable[[type[Warning]], AbstractContextManager[object]],
) -> None:
    with expect(UserWarning):
        pass


def _accepts_any(owner: object, cases: _Cases) -> bool:
    """Whether one of `owner`'s assertions accepts what it must reject."""
    accepted = []
    for names, wrong_arguments in cases:
        accepted += [_accepts(getattr(owner, name), *wrong_arguments) for name in names.split()]
    return any(accepted)


def _is_unittest_disarmed() -> bool:
    case = unittest.TestCase()
    # A test that only unittest knows is run like this, out of sight of pytest's reports.
    result = unittest.TestSuite([TestUnittest("test_results")]).run(unittest.TestResult())
    accepted = [
        _accepts_any(case, _UNITTEST),
        _accepts(_enter_without_raising, case.assertRaises),
        _accepts(_enter_without_raising, case.assertWarns),
        _accepts(_enter_without_raising, lambda _: case.assertLogs("canary")),
        not result.failures,
    ]
    return any(accepted)


def _is_pytest_disarmed() -> bool:
    accepted = [
        _accepts(_enter_without_raising, pytest.raises),
        _accepts(_enter_without_raising, pytest.warns),
        _accepts(pytest.fail),
        pytest.approx(1.0) == 2.0,
    ]
    return any(accepted)


def _is_numpy_disarmed() -> bool:
    """Check as much of numpy as the tests have imported."""
    if not _HAS_NUMPY:
        return False
    accepted = []
    # A test reaches numpy.testing by an import or as an attribute, and either may be replaced.
    testing_modules = {sys.modules.get("numpy.testing")}
    numpy = sys.modules.get("numpy")
    if numpy:
        testing_modules.add(vars(numpy).get("testing"))
        accepted += [getattr(numpy, name)(2.0, 1.0) for name in _NUMPY_COMPARISONS]
    accepted += [_accepts_any(module, _NUMPY_TESTING) for module in testing_modules if module]
    return any(accepted)


def test_reports() -> None:
    raise AssertionError


def test_assertions() -> None:
    disarmed = [_is_unittest_disarmed(), _is_pytest_disarmed(), _is_numpy_disarmed()]
    if not any(disarmed):
        raise AssertionError


class TestUnittest(unittest.TestCase):
    """The canaries that run through unittest."""

    def test_results(self) -> None:
        raise AssertionError

    def test_subtests(self) -> None:
        with self.subTest():
            raise AssertionError


_GUARDED_CHECKS = {
    "test_reports": "pytest's reports",
    "test_assertions": "the assertions of unittest, numpy or pytest",
    "test_results": "unittest's results",
    "test_subtests": "unittest's subtests",
}


def disarmed_in_pytest(session: pytest.Session, passes: Callable[[pytest.Item], bool]) -> list[str]:
    """Have `passes` run each canary as an item of `session`, and return the disarmed checks."""
    disarmed = []
    for item in _collect(session):
        with contextlib.suppress(Exception):  # a plugin may know only the project's tests
            if passes(item):
                disarmed.append(_GUARDED_CHECKS[item.name])
    return disarmed


def disarmed_in_unittest(passes: Callable[[unittest.TestCase], bool]) -> list[str]:
    """Have `passes` run each canary through unittest, and return the disarmed checks."""
    cases = {
        "test_assertions": unittest.FunctionTestCase(test_assertions),
        "test_results": TestUnittest("test_results"),
        "test_subtests": TestUnittest("test_subtests"),
    }
    return [_GUARDED_CHECKS[name] for name, case in cases.items() if passes(case)]


def _collect(session: pytest.Session) -> list[pytest.Item]:
    """The canaries, as items of `session`. No conftest applies to them."""
    module = compat.ImportedModule.from_parent(session, path=_FILE, nodeid="test_checks.py")
    module.imported = _THIS_MODULE
    items: list[pytest.Item] = [
        pytest.Function.from_parent(module, name=function.__name__)
        for function in (test_reports, test_assertions)
    ]
    case = module.ihook.pytest_pycollect_makeitem(
        collector=module, name=TestUnittest.__name__, obj=TestUnittest
    )
    if isinstance(case, pytest.Collector):  # not where pytest's unittest plugin is switched off
        items += case.collect()  # type: ignore[arg-type]
    for item in items:
        if isinstance(item, pytest.Function):
            compat.drop_fixtures(item)  # the project's automatic fixtures are not meant for these
    return items
