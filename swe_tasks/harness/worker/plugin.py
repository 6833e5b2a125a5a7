"""The pytest plugin: report what pytest collects, and run the tests that the supervisor names."""

import contextlib
import fcntl
import os
import sys
from functools import partial
from os import write  # tests patch os.write
from pathlib import Path
from typing import Callable, Dict, Generator, List, Optional, Set

import pytest

from ..portable.events import (
    Capturing,
    Collected,
    CollectedTest,
    Skipped,
    StartCall,
    Started,
    Uncollected,
)
from ..portable.outcomes import FAILING
from . import pytest_compat
from .fork_server import ForkServer, can_fork
from .pytest_canaries import disarmed_in_pytest
from .pytest_outcomes import PytestTally, failure_text

_BLOCK_CHARACTERS = 1 << 20
_FIXED_OPTIONS = {
    "maxfail": 0,
    "tbstyle": "native",
    "color": "no",
    "no_header": True,
    "verbose": -2,
    "reportchars": "N",
}


class Plugin:
    """Watches one session. It differs from plain pytest only in that no failure stops it."""

    def __init__(
        self,
        server: ForkServer,
        request: StartCall,
        on_configured: Callable[[], None],
    ) -> None:
        self.has_run_all = False
        self.has_failures = False  # of a test, or of collection
        self.has_failures_of_no_test = False  # counted by a plugin, as for too little coverage
        self.stop_reason = ""  # why a hook has asked pytest to fail or to stop
        self.passed_canaries: List[str] = []

        self._server = server
        self._request = request
        self._tree = Path(request.tree)
        self._on_configured = on_configured
        self._log = os.dup(1)  # the supervisor's pipe, whatever pytest captures
        self._paths: Dict[str, str] = {}  # of each collector, by its node id
        self._announced = ""  # the latest of them that the supervisor was asked about
        self._uncollected_files: Set[str] = set()
        self._session: Optional[pytest.Session] = None  # once its tests have run
        self._failures_of_tests = 0
        self._tally = PytestTally()

    # Configuration

    def pytest_addoption(self, parser: "pytest.Parser") -> None:
        parser.addini("cache_dir", "We set it, even where the cache's plugin is switched off.")

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_load_initial_conftests(self) -> Generator[None, object, None]:
        """pytest has read its configuration and begun to capture, and no project code has run."""
        self._on_configured()
        for descriptor in (1, 2):  # so that the supervisor can empty a file that grows too large
            fcntl.fcntl(
                descriptor, fcntl.F_SETFL, fcntl.fcntl(descriptor, fcntl.F_GETFL) | os.O_APPEND
            )
        self._server.emit(Capturing())
        self._server.wait()
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: "pytest.Config") -> None:
        config.option.dist = "no"  # pytest-xdist would take the tests out of our sight
        # Not as arguments, since the project may switch off the plugins that declare them.
        vars(config.option).update(_FIXED_OPTIONS)

    # Collection

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        """Collect the arguments. One that isn't there fails alone, where pytest would run none."""
        arguments = [word for word in session.config.args if self._may_look_inside(word)]
        try:
            pytest_compat.collect(session, arguments)
        except pytest.UsageError:
            pytest_compat.collect(
                session, [word for word in arguments if self._is_found(session, word)]
            )
        return True

    def _may_look_inside(self, argument: str) -> bool:
        """Whether an argument names no test of a file that the supervisor leaves out."""
        file, separator, _ = argument.partition("::")
        if not separator or not os.path.isfile(file):
            return True
        return self._server.may_collect(os.path.relpath(file, self._tree), is_file=True)

    def _is_found(self, session: pytest.Session, argument: str) -> bool:
        """Collect one argument, and report it if pytest can't find it."""
        try:
            pytest_compat.collect(session, [argument])
        except pytest.UsageError as error:
            name, separator, rest = argument.partition("::")
            file = os.path.relpath(name, self._tree)
            if file not in self._uncollected_files:
                self._report_uncollected(file + separator + rest, str(error))
            return False
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> "pytest.CollectReport | None":
        """Announce a collector's path, and leave it out if the supervisor doesn't want it."""
        if isinstance(collector, pytest.Class) and collector.parent:
            parent_path = self._paths.get(collector.parent.nodeid)
            if parent_path == self._announced:  # a file may have thousands of classes
                self._paths[collector.nodeid] = self._announced
                return None
        place = pytest_compat.path_of(collector)
        if pytest_compat.is_package(collector) and place.is_file():
            place = place.parent  # up to 7, pytest names a package by its __init__.py
        path = os.path.relpath(place, self._tree)
        self._paths[collector.nodeid] = path
        if isinstance(collector, pytest.Session):
            return None
        self._announced = path
        if self._server.may_collect(path, is_file=place.is_file()):
            return None
        return pytest_compat.empty_report(collector)

    def pytest_collectreport(self, report: "pytest.CollectReport") -> None:
        _, separator, rest = report.nodeid.partition("::")
        path = self._paths.get(report.nodeid, ".") + separator + rest
        path = pytest_compat.without_instances(path)
        self._copy_output(report, "")
        if report.failed:
            self._uncollected_files.add(path)
            self._report_uncollected(path, failure_text(report))
        elif report.skipped:
            self._uncollected_files.add(path)
            self._server.emit(Skipped(path, failure_text(report)))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Generator[None, object, None]:
        self._server.may_collect("", is_file=False)  # a crash from here on is no file's
        yield

    def _report_uncollected(self, path: str, detail: str) -> None:
        is_not_found = pytest_compat.says_not_found(detail)
        self.has_failures = self.has_failures or not is_not_found
        self._server.emit(Uncollected(path, detail, is_not_found))

    # Running

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        """Report the collected tests, and run those that the supervisor chooses."""
        items = [] if session.config.option.collectonly else list(session.items)
        # The profile vouches for the native threads of the package that it preloads.
        is_forkable = can_fork(trust_native_threads=self._request.preload in sys.modules)
        collected = Collected([self._describe(item) for item in items], is_forkable)
        self._server.offer(collected, partial(self._run, items))
        self.has_run_all = True
        self._session = session
        self._failures_of_tests = session.testsfailed
        if not self.has_failures:  # after a failure, a plugin such as stepwise may ask for a stop
            self.stop_reason = pytest_compat.stop_reason(session)
        session.config.option.tbstyle = "no"  # the log has each failure already
        return True

    def _describe(self, item: pytest.Item) -> CollectedTest:
        """The item, with an id that is relative to the tree."""
        _, separator, rest = item.nodeid.partition("::")
        file = os.path.relpath(pytest_compat.path_of(item), self._tree)
        classes = [node.nodeid for node in item.listchain() if isinstance(node, pytest.Class)]
        source, line, _ = item.location
        return CollectedTest(
            id=file + separator + pytest_compat.without_instances(rest),
            group=classes[0] if classes else "",
            definition=f"{os.path.basename(source)}:{line}",
        )

    def _run(self, items: List[pytest.Item], positions: List[int]) -> None:
        # pytest tears down all that the following item doesn't share.
        followers = [*(items[position] for position in positions[1:]), None]
        for position, following in zip(positions, followers):
            item = items[position]
            self._server.emit(Started(position))
            self._tally = PytestTally()
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            self.has_failures = self.has_failures or self._tally.outcome in FAILING
            self._server.emit(self._tally.as_event())
            self._server.wait()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: "pytest.TestReport") -> None:
        self._tally.add_report(report)
        self._copy_output(report, report.when or "")

    def _copy_output(self, report: "pytest.TestReport | pytest.CollectReport", stage: str) -> None:
        """Give the log what pytest has captured in a stage. A report has the earlier ones too."""
        for title, text in report.sections:
            if title.endswith(stage):
                for start in range(0, len(text), _BLOCK_CHARACTERS):
                    block = text[start : start + _BLOCK_CHARACTERS].encode(errors="replace")
                    with contextlib.suppress(OSError):
                        write(self._log, block)

    # The end

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_unconfigure(self) -> Generator[None, object, None]:
        """Run the canaries, now that the session has its result and its reports."""
        if self._session:
            self.has_failures_of_no_test = self._session.testsfailed > self._failures_of_tests
            self._session.config.option.tbstyle = "native"  # any other style parses the sources
            self.passed_canaries = disarmed_in_pytest(self._session, self._passes)
        yield

    def _passes(self, canary: pytest.Item) -> bool:
        self._tally = PytestTally()
        canary.ihook.pytest_runtest_protocol(item=canary, nextitem=None)
        return self._tally.outcome == "passed"
