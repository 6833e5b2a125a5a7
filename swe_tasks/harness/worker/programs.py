"""Run a call's program for real, and watch each test runner that it starts."""

import importlib
import os
import sys
import traceback
import unittest
from pathlib import Path
from typing import Any, Optional, Sequence, Tuple, Type

from ..portable.events import Collected, Done, Skipped, StartCall
from .fork_server import ForkServer
from .script import Script
from .unittest_loader import WatchedLoading
from .unittest_runner import run_suite


def run_program(server: ForkServer, request: StartCall) -> int:
    """Run the invocation's program, and return its exit status. Failed tests don't change that."""
    invocation = request.invocation
    if invocation.script:
        return _run_script(server, request, Path(invocation.script))
    if invocation.unittest:
        _Runners(server, request, script=None).install()
        unittest.main(module=None, exit=False)
    else:
        _run_pytest(server, request)
    return 0


def _run_pytest(
    server: ForkServer,
    request: StartCall,
    plugins: Sequence[object] = (),
    script: Optional[Script] = None,
) -> None:
    from .pytest_runner import run_pytest  # a run of unittest must not find pytest imported

    run_pytest(server, request, plugins, script)


def _skip_exceptions() -> Tuple[Type[BaseException], ...]:
    if "pytest" in sys.modules:
        return unittest.SkipTest, sys.modules["pytest"].skip.Exception
    return (unittest.SkipTest,)


def _run_script(server: ForkServer, request: StartCall, file: Path) -> int:
    """Run a script. If it starts no runner, pytest runs the tests that it has defined."""
    script = Script(file, request.invocation.module, has_tests=not request.invocation.is_own_runner)
    runners = _Runners(server, request, script)
    runners.install()
    try:
        script.run()
    except SystemExit as ending:
        if ending.code:
            print(f"{file.name} ends in {ending!r}.", file=sys.stderr)
            return 1
    except _skip_exceptions() as skip:
        if runners.has_started_one:
            raise
        server.emit(Skipped(os.path.relpath(file, request.tree), str(skip)))
        _offer_no_tests(server)
        return 0
    except Exception:
        traceback.print_exc()
        return 1
    if runners.has_started_one:
        return 0
    if script.has_tests:
        runners.run_pytest_on(script)
    else:
        _offer_no_tests(server)
    return 0


def _offer_no_tests(server: ForkServer) -> None:
    server.offer(Collected([], is_forkable=False), lambda positions: None)
    server.emit(Done(passed_canaries=[], failure=""))


class _Runners:
    """Stands between a program and the runners that it starts.

    To the program, all tests seem to pass, so that one failure hides no later runner. A runner that
    a test itself starts is left alone.
    """

    def __init__(self, server: ForkServer, request: StartCall, script: Optional[Script]) -> None:
        self.has_started_one = False
        self._is_running = False
        self._server = server
        self._request = request
        self._script = script
        test_file = script.file if script and script.has_tests else None
        self._loading = WatchedLoading(server, Path(request.tree), test_file)

    def install(self) -> None:
        """Take the place of each way to start a runner."""
        self._loading.install()
        if self._request.invocation.uses_pytest:
            self._watch_pytest_main()
        if self._request.invocation.is_own_runner:
            self._watch_plain_suites()
        real_run = unittest.TextTestRunner.run
        real_run_tests = unittest.TestProgram.runTests

        def run(runner: unittest.TextTestRunner, test: Any) -> unittest.TestResult:
            return real_run(runner, self._watched(test))

        def run_tests(program: Any) -> None:
            program.test = self._watched(program.test)  # its runner may be of any class
            real_run_tests(program)

        unittest.TextTestRunner.run = run  # type: ignore[assignment]
        unittest.TestProgram.runTests = run_tests  # type: ignore[assignment]

    def run_pytest_on(self, script: Script) -> None:
        """Have pytest run the tests in a script's own namespace."""
        self._set_running(is_running=True)
        os.chdir(self._request.invocation.cwd)
        _run_pytest(self._server, self._request, script=script)

    def run_suite(self, suite: Any, result: unittest.TestResult) -> None:
        """Run a suite or a test. Afterwards, `result` holds no failure."""
        self._set_running(is_running=True)
        run_suite(self._server, self._request, suite, self._loading, result)
        self._set_running(is_running=False)

    def _watch_plain_suites(self) -> None:
        """Catch a runner that is none of unittest's classes, as it runs a suite."""
        real_run = unittest.TestSuite.run

        def run(suite: unittest.TestSuite, result: Any, debug: bool = False) -> Any:
            if self._is_running or type(suite).run is not run:
                return real_run(suite, result, debug)
            self.run_suite(suite, result)
            return result

        unittest.TestSuite.run = run  # type: ignore[assignment]

    def _watch_pytest_main(self) -> None:
        pytest = importlib.import_module("pytest")
        real_pytest_main = pytest.main

        def pytest_main(args: Any = None, plugins: Any = None) -> Any:
            if self._is_running:
                return real_pytest_main(args, plugins)
            self._run_pytest_main(sys.argv[1:] if args is None else args, plugins or ())
            return pytest.ExitCode.OK if hasattr(pytest, "ExitCode") else 0

        vars(pytest)["main"] = pytest_main

    def _run_pytest_main(self, args: Sequence[object], plugins: Sequence[object]) -> None:
        self._set_running(is_running=True)
        words = [str(argument) for argument in args]
        invocation = self._request.invocation._replace(args=words, cwd=os.getcwd())
        _run_pytest(self._server, self._request._replace(invocation=invocation), plugins)
        self._set_running(is_running=False)

    def _set_running(self, *, is_running: bool) -> None:
        self.has_started_one = True
        self._is_running = is_running
        self._loading.is_paused = is_running
        if self._script:
            self._script.restore_tests()

    def _watched(self, test: Any) -> Any:
        if self._is_running or isinstance(test, _WatchedSuite):
            return test
        if self._request.invocation.is_own_runner and _keeps_members_apart(test):
            test = unittest.TestSuite(test)
        return _WatchedSuite(test, self)


def _keeps_members_apart(suite: object) -> bool:
    """Whether `suite` holds its members in its own way, as one that runs them in parallel does.

    We could neither choose among them nor blame a crash on one, so they run in a plain suite.
    """
    is_suite = isinstance(suite, unittest.BaseTestSuite)
    return is_suite and getattr(type(suite), "__iter__", None) is not unittest.TestSuite.__iter__


class _WatchedSuite(unittest.TestSuite):
    """What a runner of unittest gets in place of its suite."""

    def __init__(self, test: Any, runners: _Runners) -> None:
        super().__init__([test])
        self._test = test
        self._runners = runners

    def run(self, result: unittest.TestResult, debug: bool = False) -> unittest.TestResult:
        self._runners.run_suite(self._test, result)
        return result
