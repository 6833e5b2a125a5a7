"""Every private name of pytest, unittest and CPython that the harness uses, and pytest's messages.

Each task's lock freezes its own pytest, so all of this must work from pytest 7.0 on, for good.
When a new pytest or Python breaks the harness, look here first. Two more things rest on how pytest
behaves: plugin.py may call `perform_collect` twice, and configuration.py copies the search
for the root folder.
"""

from __future__ import annotations

import atexit
import re
import sys
import threading
import unittest
from collections.abc import Callable
from typing import Any

import pytest
from _pytest.config import default_plugins

# pytest

PYTEST_INTERNALS = ("_pytest", "pluggy")  # the packages behind `pytest`
_UNEXPECTED_PASS = re.compile(r"\[XPASS\(strict\)\]|(Failed: )?Unexpected success$")


def builtin_plugin_modules() -> list[str]:
    """The modules that pytest imports each time that it starts."""
    return [f"_pytest.{name}" for name in (*default_plugins, "_argcomplete")]


def drop_fixtures(item: pytest.Function) -> None:
    """Have `item` run without any fixture, even an automatic one."""
    item.fixturenames.clear()


def says_not_found(message: str) -> bool:
    """Whether a failure to collect is pytest's complaint about an id that doesn't exist."""
    return "not found: " in message


def is_unexpected_pass(report: pytest.TestReport) -> bool:
    """Whether a failed report is for a test that passed, though it was strictly meant to fail."""
    return bool(_UNEXPECTED_PASS.match(str(report.longrepr)))


class ImportedModule(pytest.Module):
    """A test module that has been imported already."""

    imported: object  # set by whoever makes it

    def _getobj(self) -> object:
        return self.imported


# unittest


def guard_unittest() -> None:
    """Let only unittest itself raise its private `_ShouldStop`, which it takes for a pass."""

    def refuse_others(error: Exception, *arguments: object) -> None:
        if sys._getframe(1).f_globals is not vars(unittest.case):
            raise AssertionError("the code under test has told unittest to stop the test")

    vars(unittest.case)["_ShouldStop"].__init__ = refuse_others


def method_name(test: unittest.TestCase) -> str:
    """The name of the method that `test` runs."""
    return test._testMethodName


def is_load_failure(test: unittest.TestCase) -> bool:
    """Whether the loader has made `test` to stand for a module that it failed on, or skipped."""
    return type(test).__module__ == "unittest.loader"


def fixture_of(test: object) -> str:
    """The fixture, such as `setUpClass`, that a result is about. "" if it is about a test."""
    if type(test).__name__ == "_ErrorHolder":
        return str(test).partition(" ")[0]
    return ""


def set_members(suite: unittest.BaseTestSuite, members: list[Any]) -> None:
    """Have `suite` hold `members` in place of its own."""
    suite._tests = members


def wrap_discovery(around: Callable[[str, str, Callable[[], Any]], Any]) -> None:
    """Have unittest's discovery call `around(path, pattern, load)` for each file and folder.

    Both functions return the path's suite or None, and whether to search the folder.
    """
    loader_class: Any = unittest.TestLoader
    find = loader_class._find_test_path

    def find_test_path(loader: object, path: str, pattern: str, *more: Any, **named: Any) -> Any:
        return around(path, pattern, lambda: find(loader, path, pattern, *more, **named))

    loader_class._find_test_path = find_test_path


def announce_tests(announce: Callable[[unittest.TestCase, unittest.TestResult], None]) -> None:
    """Have every suite call `announce` between one test's teardowns and the next one's set-ups."""
    suite_class: Any = unittest.TestSuite
    change_module = suite_class._handleModuleFixture
    tear_down_module = suite_class._handleModuleTearDown
    unannounced: dict[int, unittest.TestCase] = {}  # by the id of the result

    def announce_once(result: unittest.TestResult) -> None:
        if id(result) in unannounced:
            announce(unannounced.pop(id(result)), result)

    def handle_fixture(suite: object, test: unittest.TestCase, result: unittest.TestResult) -> None:
        unannounced[id(result)] = test
        change_module(suite, test, result)  # if there is a change, it tears down and then sets up
        announce_once(result)

    def handle_teardown(suite: object, result: unittest.TestResult) -> None:
        tear_down_module(suite, result)
        announce_once(result)

    suite_class._handleModuleFixture = handle_fixture
    suite_class._handleModuleTearDown = handle_teardown


# CPython


def forget_exit_functions() -> None:
    """Drop all that is registered with `atexit`."""
    atexit._clear()


def shut_down() -> None:
    """Wait for other threads and run the exit functions, both of which `os._exit` would skip."""
    vars(threading)["_shutdown"]()
    atexit._run_exitfuncs()
