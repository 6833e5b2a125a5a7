"""Collect a file as `python FILE` or `python -m unittest` would: they choose, and pytest runs."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib.util
import inspect
import sys
import types
import unittest
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from unittest import mock

import pytest

from .commands import Command


class SuiteModule(pytest.Module):
    command: Command
    names: list[str]  # such as Reader.test_empty; none means the whole file
    suite: unittest.TestSuite | unittest.TestCase | None = None
    pytest_args: list[str] | None = None  # what the `__main__` block has given to pytest.main()

    may_hand_over_more = False
    _handovers = 0

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        if not self.command.main:
            self.suite = self._load()
        elif not self.command.handovers:
            self._run_main_block()
        elif not self._reaches_a_later_runner():
            return []
        return super().collect()

    def _reaches_a_later_runner(self) -> bool:
        """Only the block's own checks count: it may miss what the earlier tests would have left."""
        try:
            self._run_main_block()
        except (AssertionError, _ExitError):
            raise
        except Exception:
            return False
        return self._handovers > self.command.handovers

    def _getobj(self) -> object:
        """unittest imports a file by its dotted name, and adds nothing to `sys.path` for it."""
        for root in filter(self.path.is_relative_to, sys.path if self.command.unittest else ()):
            parts = self.path.relative_to(root).with_suffix("").parts
            name, spec = ".".join(parts).removesuffix(".__init__"), None
            with contextlib.suppress(ImportError, ValueError):
                spec = importlib.util.find_spec(name)
            if spec and spec.origin == str(self.path):
                return importlib.import_module(name)
        return super()._getobj()  # type: ignore[no-untyped-call]

    def choose(self, collected: list[pytest.Item]) -> list[pytest.Item]:
        """The suite's tests, each as pytest's own item where pytest has found it too."""
        if self.suite is None:
            return collected
        known = {(getattr(item, "cls", None), item.name): item for item in collected}
        chosen = []
        for test in _tests(self.suite):
            kind, method = type(test), test._testMethodName
            # pytest makes a new instance, which would lack a suite's own arguments.
            item = kind.__init__ is unittest.TestCase.__init__ and known.get((kind, method))
            if not item:
                is_own = getattr(sys.modules.get(kind.__module__), "__file__", "") == str(self.path)
                name = f"{kind.__name__}::{method}" if is_own else test.id()
                item = _SuiteTest.from_parent(self, name=name)
                item.test = test
            chosen.append(item)
        return chosen

    def teardown(self) -> None:
        unittest.case.doModuleCleanups()

    def _load(self) -> unittest.TestSuite:
        loader = unittest.TestLoader()
        patterns = [word if "*" in word else f"*{word}*" for word in self.command.keywords]
        loader.testNamePatterns = patterns or None
        if self.names:
            return loader.loadTestsFromNames(self.names, self.obj)
        return loader.loadTestsFromModule(self.obj, pattern=self.command.pattern)

    def _run_main_block(self) -> None:
        blocks: list[ast.stmt] = [
            statement
            for statement in ast.parse(self.path.read_bytes()).body
            if isinstance(statement, ast.If) and "'__main__'" in ast.unparse(statement.test)
        ]
        names = vars(self.obj)
        # A block may call the tests itself. They run later, one by one.
        tests = {
            name: value
            for name, value in names.items()
            if name.startswith("test") and isinstance(value, types.FunctionType)
        }
        called: dict[str, object] = {}

        def mute(name: str) -> Callable[..., bool]:
            return lambda *_, **__: bool(called.setdefault(name, _failing_on_false(tests[name])))

        muted = {name: functools.wraps(test)(mute(name)) for name, test in tests.items()}
        with contextlib.ExitStack() as patches:
            patches.callback(names.update, called)
            for scope, changes in (
                (names, {**muted, "__name__": "__main__"}),
                (sys.modules, {"__main__": self.obj}),
            ):
                patches.callback(scope.update, {name: scope[name] for name in changes})
                scope.update(changes)
            for target, stand_in in {
                "unittest.TestProgram.runTests": lambda program: self._unittest_main(program),
                "unittest.TextTestRunner.run": lambda _, test: self._run_suite(test),
                "pytest.main": self._pytest_main,
            }.items():
                patches.enter_context(mock.patch(target, stand_in))
            try:
                exec(compile(ast.Module(blocks, []), str(self.path), "exec"), names)
            except _HandedOverError:
                pass
            except SystemExit as ending:
                if ending.code:
                    raise _ExitError(f"Its __main__ block ends in {ending!r}.") from None

    def _is_due(self) -> bool:
        """Whether this call of a runner is the one to run. Those before it seem to succeed."""
        self._handovers += 1
        self.may_hand_over_more = self._handovers > self.command.handovers
        return self.may_hand_over_more

    def _run_suite(self, suite: unittest.TestSuite) -> unittest.TestResult:
        if self._is_due():
            self.suite = suite
            raise _HandedOverError
        result = unittest.TestResult()
        result.testsRun = suite.countTestCases()
        return result

    def _unittest_main(self, program: Any) -> None:
        try:
            program.result = self._run_suite(program.test)
        finally:
            self.may_hand_over_more &= not program.exit

    def _pytest_main(self, args: list[object] | None = None, plugins: object = None) -> int:
        if self._is_due():
            self.pytest_args = list(map(str, sys.argv[1:] if args is None else args))
            raise _HandedOverError
        return pytest.ExitCode.OK


class _ExitError(pytest.Collector.CollectError):
    pass


class _HandedOverError(BaseException):
    pass


def _failing_on_false(test: Callable[..., object]) -> Callable[..., object]:
    """A block that calls a test can tell its failure by the result, which pytest would ignore."""

    @functools.wraps(test)
    def checked(*arguments: object, **fixtures: object) -> None:
        result = test(*arguments, **fixtures)
        if type(result).__name__ in ("bool", "bool_") and not result:  # numpy's too
            pytest.fail(f"{test.__name__} returned False.", pytrace=False)

    return test if inspect.iscoroutinefunction(test) else checked


class _SuiteTest(pytest.Item):
    """A test that only unittest knows, such as a doctest from `load_tests`."""

    test: unittest.TestCase

    def runtest(self) -> None:
        result = unittest.TestSuite([self.test]).run(unittest.TestResult())
        for _, text in [*result.errors, *result.failures]:
            pytest.fail(text, pytrace=False)
        if result.unexpectedSuccesses:
            pytest.fail("Unexpected success", pytrace=False)
        if result.expectedFailures:
            pytest.xfail()
        if result.skipped or not result.testsRun:
            pytest.skip("".join(reason for _, reason in result.skipped[:1]))


def _tests(suite: unittest.TestSuite | unittest.TestCase) -> Iterator[unittest.TestCase]:
    if isinstance(suite, unittest.TestCase):
        yield suite
    else:
        for part in suite:
            yield from _tests(part)
