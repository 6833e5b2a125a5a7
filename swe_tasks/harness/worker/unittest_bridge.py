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
from pathlib import Path
from typing import Any

import pytest

from ..contract.invocation import Invocation
from . import compat


class SuiteModule(compat.CustomImportModule):
    """A test file whose tests are chosen by unittest's loader, or by its `__main__` block.

    The block runs until it starts the test runner that is due, which hands its tests over to us.
    """

    # Set by the plugin:
    invocation: Invocation
    names: list[str]  # such as Reader.test_empty; none means the whole file

    # Found by `collect`:
    suite: unittest.TestSuite | unittest.TestCase | None = None
    pytest_args: list[str] | None = None  # what the `__main__` block has given to pytest.main()
    may_hand_over_more = False
    _handovers = 0  # how many runners the block has started

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        """Find out which tests are chosen, and collect all that pytest sees in the file."""
        if not self.invocation.main:
            self.suite = self._load_suite()
        elif not self.invocation.handovers:
            self._run_main_block()
        elif not self._reaches_a_later_runner():
            return []
        return super().collect()

    def import_module(self) -> object | None:
        """Import the file as unittest would: by its dotted name, with `sys.path` as it is."""
        if not self.invocation.unittest:
            return None
        for root in sys.path:
            if not self.path.is_relative_to(root):
                continue
            parts = self.path.relative_to(root).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            if _file_of_module(name) == str(self.path):
                return importlib.import_module(name)
        return None

    def choose(self, collected: list[pytest.Item]) -> list[pytest.Item]:
        """The suite's tests, each as pytest's own item where pytest has found it too."""
        if self.suite is None:
            return collected
        known = {(getattr(item, "cls", None), item.name): item for item in collected}
        chosen = []
        for test in _flatten(self.suite):
            test_class = type(test)
            item = known.get((test_class, compat.method_name(test)))
            # pytest makes a new instance, which would lack a suite's own arguments.
            has_own_init = test_class.__init__ is not unittest.TestCase.__init__
            if item is None or has_own_init:
                item = self._make_item(test)
            chosen.append(item)
        return chosen

    def teardown(self) -> None:
        unittest.case.doModuleCleanups()

    def _make_item(self, test: unittest.TestCase) -> pytest.Item:
        """An item that runs this very instance through unittest."""
        test_class = type(test)
        module = sys.modules.get(test_class.__module__)
        if getattr(module, "__file__", "") == str(self.path):
            name = f"{test_class.__name__}::{compat.method_name(test)}"
        else:
            name = test.id()
        item = _SuiteTest.from_parent(self, name=name)
        item.test = test
        return item

    def _load_suite(self) -> unittest.TestSuite:
        """The tests that `python -m unittest` would load from the file."""
        loader = unittest.TestLoader()
        patterns = [word if "*" in word else f"*{word}*" for word in self.invocation.keywords]
        loader.testNamePatterns = patterns or None
        if self.names:
            return loader.loadTestsFromNames(self.names, self.obj)
        return loader.loadTestsFromModule(self.obj, pattern=self.invocation.pattern)

    def _reaches_a_later_runner(self) -> bool:
        """Run the block again, and return whether it starts a runner that hasn't been dealt with.

        The earlier runners' tests don't run this time, so the block may miss what they would have
        left behind. That is why only its own assertions and its exit status count as a failure.
        """
        try:
            self._run_main_block()
        except (AssertionError, _ExitError):
            raise
        except Exception:
            return False
        return self._handovers > self.invocation.handovers

    def _run_main_block(self) -> None:
        """Run the file's `__main__` blocks, up to the runner that is due."""
        blocks = _main_blocks(self.path)
        namespace = vars(self.obj)
        runners = compat.replaced_runners(self._unittest_main, self._run_suite, self._pytest_main)
        with _tests_deferred(namespace), _as_main_module(self.obj), runners:
            try:
                exec(compile(blocks, str(self.path), "exec"), namespace)
            except _HandedOverError:
                pass
            except SystemExit as ending:
                if ending.code:
                    raise _ExitError(f"Its __main__ block ends in {ending!r}.") from None

    def _is_due(self) -> bool:
        """Count a call of a runner, and return whether it is the one to run.

        To the block, those before it seem to succeed.
        """
        self._handovers += 1
        self.may_hand_over_more = self._handovers > self.invocation.handovers
        return self.may_hand_over_more

    def _run_suite(self, suite: unittest.TestSuite) -> unittest.TestResult:
        """Stand in for `TextTestRunner.run`."""
        if self._is_due():
            self.suite = suite
            raise _HandedOverError
        result = unittest.TestResult()
        result.testsRun = suite.countTestCases()
        return result

    def _unittest_main(self, program: Any) -> None:
        """Stand in for the part of `unittest.main` that runs the tests."""
        try:
            program.result = self._run_suite(program.test)
        finally:
            if program.exit:  # the real one would end the process
                self.may_hand_over_more = False

    def _pytest_main(self, args: list[object] | None = None, plugins: object = None) -> int:
        """Stand in for `pytest.main`."""
        if self._is_due():
            arguments = sys.argv[1:] if args is None else args
            self.pytest_args = [str(argument) for argument in arguments]
            raise _HandedOverError
        return pytest.ExitCode.OK


class _ExitError(pytest.Collector.CollectError):
    """The `__main__` block has exited with a failing status."""


class _HandedOverError(BaseException):
    """Stops the `__main__` block at the runner that is due."""


def _file_of_module(name: str) -> str | None:
    """The file that `import name` would load, if there is one."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    return spec.origin if spec else None


def _main_blocks(file: Path) -> ast.Module:
    """The file's top-level `if __name__ == "__main__"` statements."""
    blocks: list[ast.stmt] = [
        statement
        for statement in ast.parse(file.read_bytes()).body
        if isinstance(statement, ast.If) and "'__main__'" in ast.unparse(statement.test)
    ]
    return ast.Module(blocks, [])


@contextlib.contextmanager
def _as_main_module(module: types.ModuleType) -> Iterator[None]:
    """Within the block, `module` is `__main__`."""
    name = module.__name__
    real_main = sys.modules["__main__"]
    module.__name__ = "__main__"
    sys.modules["__main__"] = module
    try:
        yield
    finally:
        sys.modules["__main__"] = real_main
        module.__name__ = name


@contextlib.contextmanager
def _tests_deferred(namespace: dict[str, object]) -> Iterator[None]:
    """Within the block, a call of one of the module's test functions only returns True.

    A `__main__` block may call the tests itself. They run later, one by one.
    """
    tests = {
        name: value
        for name, value in namespace.items()
        if name.startswith("test") and isinstance(value, types.FunctionType)
    }
    called = set()

    def placeholder_for(name: str) -> Callable[..., bool]:
        @functools.wraps(tests[name])
        def placeholder(*arguments: object, **keywords: object) -> bool:
            called.add(name)
            return True

        return placeholder

    for name in tests:
        namespace[name] = placeholder_for(name)
    try:
        yield
    finally:
        for name, test in tests.items():
            namespace[name] = _failing_on_false(test) if name in called else test


def _failing_on_false(test: Callable[..., object]) -> Callable[..., object]:
    """`test`, changed to fail if it returns False.

    A block that calls a test can tell its failure by the result, which pytest would ignore.
    """
    if inspect.iscoroutinefunction(test):
        return test

    @functools.wraps(test)
    def checked(*arguments: object, **fixtures: object) -> None:
        result = test(*arguments, **fixtures)
        if type(result).__name__ in ("bool", "bool_") and not result:  # numpy's too
            pytest.fail(f"{test.__name__} returned False.", pytrace=False)

    return checked


class _SuiteTest(pytest.Item):
    """A test that only unittest knows, such as a doctest from `load_tests`."""

    test: unittest.TestCase

    def runtest(self) -> None:
        result = unittest.TestSuite([self.test]).run(unittest.TestResult())
        problems = [*result.errors, *result.failures]
        if problems:
            _, traceback = problems[0]
            pytest.fail(traceback, pytrace=False)
        if result.unexpectedSuccesses:
            pytest.fail("Unexpected success", pytrace=False)
        if result.expectedFailures:
            pytest.xfail()
        if result.skipped:
            _, reason = result.skipped[0]
            pytest.skip(reason)
        if not result.testsRun:
            pytest.skip("")


def _flatten(suite: unittest.TestSuite | unittest.TestCase) -> Iterator[unittest.TestCase]:
    """The tests of a suite, and of the suites in it."""
    if isinstance(suite, unittest.TestCase):
        yield suite
    else:
        for part in suite:
            yield from _flatten(part)
