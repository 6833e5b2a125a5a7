"""Every private name of unittest and CPython that the harness uses, and what old Pythons lack.

When a new Python breaks the harness, look here first. pytest_compat.py has those of pytest.
"""

import _imp
import atexit
import functools
import gc
import io
import os
import socket
import sys
import threading
import unittest
from typing import Any, Callable, Dict, List, Tuple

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


def set_members(suite: unittest.BaseTestSuite, members: List[Any]) -> None:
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
    unannounced: Dict[int, unittest.TestCase] = {}  # by the id of the result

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


def set_file_name(code: Any, path: str) -> None:
    """Give a module's code, and all the code inside it, the path of its source."""
    vars(_imp)["_fix_co_filename"](code, path)


def shut_down() -> None:
    """Wait for other threads and run the exit functions, both of which `os._exit` would skip."""
    vars(threading)["_shutdown"]()
    atexit._run_exitfuncs()


# What old Pythons lack


def freeze_heap() -> None:
    """Have the garbage collector leave alone all that exists now."""
    if hasattr(gc, "freeze"):
        gc.freeze()


def exit_code(wait_status: int) -> int:
    """A process's exit status, or minus the signal that has killed it."""
    if os.WIFSIGNALED(wait_status):
        return -os.WTERMSIG(wait_status)
    return os.WEXITSTATUS(wait_status)


def replace_unprintable() -> None:
    """Have stdout and stderr print a `?` for what they can't encode."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
        else:
            encoding = stream.encoding
            stream = io.TextIOWrapper(stream.detach(), encoding, "replace", write_through=True)
            vars(sys).update({name: stream, f"__{name}__": stream})


def watch_sockets(report: Callable[[socket.socket], None]) -> None:
    """Call `report` with each socket that is about to bind or connect."""

    def audit(event: str, arguments: Tuple[Any, ...]) -> None:
        if event in ("socket.bind", "socket.connect"):
            report(arguments[0])

    def reporting(method: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(method)
        def call(used: socket.socket, *arguments: object) -> object:
            report(used)
            return method(used, *arguments)

        return call

    if hasattr(sys, "addaudithook"):
        sys.addaudithook(audit)
        return
    for name in ("bind", "connect", "connect_ex"):
        setattr(socket.socket, name, reporting(getattr(socket.socket, name)))
