"""Tests that must fail. One that passes shows that the code under test has disarmed a check."""

from __future__ import annotations

import contextlib
import sys
import types
import unittest
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.machinery import PathFinder
from pathlib import Path

import pytest


def _nothing() -> None:
    pass


# Assertions, each with arguments that it must reject. assertEqual has a method for some types.
_UNITTEST: list[tuple[str, tuple[object, ...]]] = [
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
_NUMPY_TESTING: list[tuple[str, tuple[object, ...]]] = [
    ("assert_allclose assert_equal assert_array_equal assert_array_less", (2.0, 1.0)),
    ("assert_almost_equal assert_array_almost_equal assert_approx_equal", (2.0, 1.0)),
    ("assert_string_equal", ("a", "b")),
    ("assert_", (False,)),
    ("assert_raises", (UserWarning, _nothing)),
    ("assert_raises_regex", (UserWarning, "", _nothing)),
]
_HAS_NUMPY = bool(PathFinder.find_spec("numpy"))  # if not, one that is loaded is a test's stub
_NUMPY_COMPARISONS = ("allclose", "isclose", "array_equal")


def guard_unittest() -> None:
    """unittest takes its private `_ShouldStop` for a pass, whoever has raised it."""

    def refuse_others(error: Exception, *arguments: object) -> None:
        if sys._getframe(1).f_globals is not vars(unittest.case):
            raise AssertionError("the code under test has told unittest to stop the test")

    vars(unittest.case)["_ShouldStop"].__init__ = refuse_others


def _accepts(check: Callable[..., object], *arguments: object) -> bool:
    with warnings.catch_warnings(), contextlib.suppress(BaseException):
        warnings.simplefilter("ignore")
        check(*arguments)
        return True
    return False


def _expect_in_vain(expect: Callable[[type[Warning]], AbstractContextManager[object]]) -> None:
    with expect(UserWarning):
        pass


def test_reports() -> None:
    raise AssertionError


def test_assertions() -> None:
    case = unittest.TestCase()
    loaded = sys.modules if _HAS_NUMPY else {}
    numpy = loaded.get("numpy")
    # A test reaches it as an attribute or by an import, and either may have been replaced.
    testings = [numpy and vars(numpy).get("testing"), loaded.get("numpy.testing")]
    expecters = (case.assertRaises, case.assertWarns, pytest.raises, pytest.warns)
    accepted = [
        *(_accepts(getattr(case, n), *wrong) for names, wrong in _UNITTEST for n in names.split()),
        *(_accepts(_expect_in_vain, expect) for expect in expecters),
        _accepts(_expect_in_vain, lambda _: case.assertLogs("canary")),
        *(
            _accepts(getattr(testing, name), *wrong)
            for testing in set(filter(None, testings))
            for names, wrong in _NUMPY_TESTING
            for name in names.split()
        ),
        *(getattr(numpy, name)(2.0, 1.0) for name in _NUMPY_COMPARISONS if numpy),
        _accepts(pytest.fail),
        pytest.approx(1.0) == 2.0,
        # A test that only unittest knows is run like this, out of sight of pytest's reports.
        not unittest.TestSuite([TestUnittest("test_results")]).run(unittest.TestResult()).failures,
    ]
    if not any(accepted):
        raise AssertionError


class TestUnittest(unittest.TestCase):
    def test_results(self) -> None:
        raise AssertionError

    def test_subtests(self) -> None:
        with self.subTest():
            raise AssertionError


_DISARMED = {
    "test_reports": "pytest's reports",
    "test_assertions": "the assertions of unittest, numpy or pytest",
    "test_results": "unittest's results",
    "test_subtests": "unittest's subtests",
}


class _Module(pytest.Module):
    def _getobj(self) -> types.ModuleType:
        return sys.modules[__name__]


def collect(session: pytest.Session) -> list[pytest.Item]:
    module = _Module.from_parent(session, path=Path(__file__), nodeid="test_checks.py")
    items: list[pytest.Item] = [
        pytest.Function.from_parent(module, name=function.__name__)
        for function in (test_reports, test_assertions)
    ]
    case = session.config.hook.pytest_pycollect_makeitem(
        collector=module, name=TestUnittest.__name__, obj=TestUnittest
    )
    items += case.collect() if isinstance(case, pytest.Collector) else []  # type: ignore[arg-type]
    for item in items:
        if isinstance(item, pytest.Function):
            item.fixturenames.clear()  # the project's automatic fixtures are not meant for these
    return items


def name(item: pytest.Item) -> str:
    return _DISARMED[item.name]
