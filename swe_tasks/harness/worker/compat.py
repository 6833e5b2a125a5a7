"""Every private name of pytest, unittest and CPython that the harness uses, and pytest's messages.

Each task's lock freezes its own pytest, so all of this must work from pytest 7.0 on, for good.
When a new pytest or Python breaks the harness, look here first. Two more things rest on how pytest
behaves: plugin.py calls `perform_collect` more than once, and configuration.py copies the search
for the root folder.
"""

from __future__ import annotations

import atexit
import contextlib
import re
import sys
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import pytest
from _pytest.config import default_plugins
from _pytest.pathlib import fnmatch_ex

# pytest

PYTEST_INTERNALS = ("_pytest", "pluggy")  # the packages behind `pytest`
_UNEXPECTED_PASS = re.compile(r"\[XPASS\(strict\)\]|(Failed: )?Unexpected success$")


def builtin_plugin_modules() -> list[str]:
    """The modules that pytest imports each time that it starts."""
    return [f"_pytest.{name}" for name in (*default_plugins, "_argcomplete")]


def is_builtin_hook(function: Callable[..., object]) -> bool:
    """Whether a hook's implementation is pytest's own."""
    return str(function.__module__).startswith("_pytest.")


def matches_file_pattern(pattern: str, path: Path) -> bool:
    """Whether `path` matches one pattern of the `python_files` setting."""
    return fnmatch_ex(pattern, path)


def fixtures_of(item: pytest.Function) -> Iterator[tuple[str, Callable[..., object]]]:
    """The scope and the function of each fixture that `item` uses, overridden ones too."""
    for definitions in item._fixtureinfo.name2fixturedefs.values():
        for definition in definitions:
            yield definition.scope, definition.func


def drop_fixtures(item: pytest.Function) -> None:
    """Have `item` run without any fixture, even an automatic one."""
    item.fixturenames.clear()


def says_not_found(message: str) -> bool:
    """Whether a failure to collect is pytest's complaint about an id that doesn't exist."""
    return "not found: " in message


def is_unexpected_pass(report: pytest.TestReport) -> bool:
    """Whether a failed report is for a test that passed, though it was strictly meant to fail."""
    return bool(_UNEXPECTED_PASS.match(str(report.longrepr)))


class CustomImportModule(pytest.Module):
    """A test module whose subclass may say how it is imported."""

    def import_module(self) -> object | None:
        """The imported module, or None to leave the import to pytest."""
        raise NotImplementedError

    def _getobj(self) -> object:
        module = self.import_module()
        if module is None:
            return super()._getobj()  # type: ignore[no-untyped-call]
        return module


# unittest


def guard_unittest() -> None:
    """Let only unittest itself raise its private `_ShouldStop`, which it takes for a pass."""

    def refuse_others(error: Exception, *arguments: object) -> None:
        if sys._getframe(1).f_globals is not vars(unittest.case):
            raise AssertionError("the code under test has told unittest to stop the test")

    vars(unittest.case)["_ShouldStop"].__init__ = refuse_others


def has_module_cleanups() -> bool:
    """Whether `unittest.addModuleCleanup` has left anything to do."""
    return bool(vars(unittest.case)["_module_cleanups"])


def method_name(test: unittest.TestCase) -> str:
    """The name of the method that `test` runs."""
    return test._testMethodName


@contextlib.contextmanager
def replaced_runners(
    unittest_main: Callable[[Any], None],
    run_suite: Callable[[unittest.TestSuite], unittest.TestResult],
    pytest_main: Callable[..., int],
) -> Iterator[None]:
    """Within the block, call these in place of the three ways to start a test runner.

    `unittest_main` gets the `TestProgram`, once that has read its arguments and loaded its tests.
    """
    replacements = {
        "unittest.TestProgram.runTests": lambda program: unittest_main(program),
        "unittest.TextTestRunner.run": lambda runner, test: run_suite(test),
        "pytest.main": pytest_main,
    }
    with contextlib.ExitStack() as patches:
        for target, replacement in replacements.items():
            patches.enter_context(mock.patch(target, replacement))
        yield


# CPython


def forget_exit_functions() -> None:
    """Drop all that is registered with `atexit`."""
    atexit._clear()


def run_exit_functions() -> None:
    """Run all that is registered with `atexit`, which `os._exit` would skip."""
    atexit._run_exitfuncs()
