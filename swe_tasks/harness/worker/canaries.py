"""Tests that must fail. One that passes shows that the code under test has disarmed a check.

They run after a runner's last test, so that no test of the project can see them.
"""

import contextlib
import sys
import unittest
import warnings
from importlib.machinery import PathFinder
from typing import Callable, ContextManager, List, Tuple, Type


def _nothing() -> None:
    pass


# The names of assertions, and arguments that each of them must reject.
_Cases = List[Tuple[str, Tuple[object, ...]]]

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
_UNCALLED_MOCK: _Cases = [
    ("assert_called assert_called_once assert_called_with assert_called_once_with", ()),
    ("assert_any_call", (1,)),
    ("assert_has_calls", ([((1,), {})],)),
]
_CALLED_MOCK: _Cases = [
    ("assert_not_called assert_called_once", ()),
    ("assert_called_with assert_called_once_with assert_any_call", (2,)),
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
    expect: Callable[[Type[Warning]], ContextManager[object]],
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


def _is_mock_disarmed() -> bool:
    mock = sys.modules.get("unittest.mock")
    if not mock:
        return False
    called_twice = mock.Mock()
    called_twice(1)
    called_twice(1)
    return _accepts_any(mock.Mock(), _UNCALLED_MOCK) or _accepts_any(called_twice, _CALLED_MOCK)


def _is_doctest_disarmed() -> bool:
    doctest = sys.modules.get("doctest")
    return bool(doctest and doctest.OutputChecker().check_output("1\n", "2\n", 0))


def _is_async_unittest_disarmed() -> bool:
    if "unittest.async_case" not in sys.modules:
        return False

    class Failing(unittest.IsolatedAsyncioTestCase):
        async def test_it(self) -> None:
            raise AssertionError

    result = unittest.TestResult()
    Failing("test_it").run(result)
    return result.wasSuccessful()


def _is_pytest_disarmed() -> bool:
    pytest = sys.modules.get("pytest")
    if not pytest:
        return False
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
    questions = (
        _is_unittest_disarmed,
        _is_async_unittest_disarmed,
        _is_mock_disarmed,
        _is_doctest_disarmed,
        _is_pytest_disarmed,
        _is_numpy_disarmed,
    )
    for is_disarmed in questions:
        with contextlib.suppress(Exception):  # one that breaks must not silence the others
            if is_disarmed():
                return
    raise AssertionError


class TestUnittest(unittest.TestCase):
    """The canaries that run through unittest."""

    def test_results(self) -> None:
        raise AssertionError

    def test_subtests(self) -> None:
        with self.subTest():
            raise AssertionError


GUARDED_CHECKS = {
    "test_reports": "pytest's reports",
    "test_assertions": "the assertions of unittest, mock, doctest, numpy or pytest",
    "test_results": "unittest's results",
    "test_subtests": "unittest's subtests",
}


def disarmed_in_unittest(passes: Callable[[unittest.TestCase], bool]) -> List[str]:
    """Have `passes` run each canary through unittest, and return the disarmed checks."""
    cases = {
        "test_assertions": unittest.FunctionTestCase(test_assertions),
        "test_results": TestUnittest("test_results"),
        "test_subtests": TestUnittest("test_subtests"),
    }
    return [GUARDED_CHECKS[name] for name, case in cases.items() if passes(case)]
