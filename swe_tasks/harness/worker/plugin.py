"""The pytest plugin: collect one file, then run the tests that the supervisor names."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path

import pytest

from ..contract.events import (
    Collect,
    Collected,
    Done,
    Finish,
    MoreRunners,
    PytestMainCalled,
    Request,
    Run,
    Selected,
    Skipped,
    Started,
    Uncollected,
)
from ..workspace.workspace import shorten
from . import canaries, compat
from .fork_server import ForkServer, can_fork
from .outcomes import Tally, failure_text
from .teardown import finish, has_module_teardown
from .unittest_bridge import SuiteModule


class Plugin:
    """Takes the place of pytest's collection and of its loop over the tests."""

    def __init__(
        self, server: ForkServer, request: Collect, on_configured: Callable[[], None]
    ) -> None:
        self._server = server
        self._request = request
        self._invocation = request.invocation
        self._tree = Path(request.tree)
        self._on_configured = on_configured
        self._found_files: list[Path] | None = None  # a list only during a search of a folder
        self._unittest_names: list[str] = []
        self._module: SuiteModule | None = None
        self._failures: list[pytest.CollectReport] = []  # not yet reported
        self._items: dict[str, list[pytest.Item]] = {}  # a plugin may give two tests one id
        self._canaries: list[pytest.Item] = []
        self._tally = Tally()

    # Configuration

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        parser.addini("cache_dir", "We set it, even where the cache's plugin is switched off.")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, object, None]:
        """Tell the caller that pytest has read its configuration, before any project code runs."""
        self._on_configured()
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.dist = "no"  # pytest-xdist would take the tests out of our sight

    # Collection

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        """Collect only the request's file."""
        selection = self._request.selection
        if selection is None:
            selection = self._report_selected_files(session)
        if self._invocation.unittest:
            # pytest collects the whole file, and unittest's loader chooses from it.
            self._unittest_names = _unittest_names(selection)
            selection = [selection[0].partition("::")[0]]
        self._collect(session, selection)
        self._report_failures(session)
        return True

    def _report_selected_files(self, session: pytest.Session) -> list[str]:
        """Report the files that the arguments select, and return the arguments for ours.

        The process ends here if ours is not among them, or if a folder was searched, as that
        imports the conftest files of other folders.
        """
        options = session.config.option
        arguments = [] if options.collectonly else session.config.args
        files: dict[str, list[str]] = {}
        has_searched = False
        for argument in arguments:
            name, separator, rest = argument.partition("::")
            named = Path(os.path.abspath(name))
            if named.is_dir() or (options.pyargs and not named.exists()):
                paths = self._search(session, name)
                has_searched = True
            else:
                paths = [named]
            for path in paths:
                file = os.path.relpath(path, self._tree)
                files.setdefault(file, []).append(f"{path}{separator}{rest}")
        self._report_failures(session)

        ours = self._request.file
        if ours is None or ours not in files or has_searched:
            self._server.emit(Selected(files, is_collecting=False))
            finish(session.config)
        self._server.emit(Selected(files, is_collecting=True))
        return files[ours]

    def _search(self, session: pytest.Session, folder: str) -> list[Path]:
        """The test files in a folder or a package, found without importing any."""
        found: list[Path] = []
        self._found_files = found
        session.perform_collect([folder])
        self._found_files = None
        return found

    def _collect(self, session: pytest.Session, selection: list[str]) -> None:
        """Collect `selection`. An id that isn't there fails alone, where pytest would run none."""
        file = self._request.file
        whole_file = next((argument for argument in selection if "::" not in argument), None)
        if whole_file is not None:
            is_collected = self._try_collect(session, [whole_file], report_as=file)
            if not is_collected or selection == [whole_file]:
                return
        if self._try_collect(session, selection, report_as=None) or self._failures:
            return
        found = []
        for argument in selection:
            test = f"{file}::{argument.partition('::')[2]}"
            if self._try_collect(session, [argument], report_as=test):
                found.append(argument)
        if found:
            session.perform_collect(found)

    def _try_collect(
        self, session: pytest.Session, arguments: list[str], report_as: str | None
    ) -> bool:
        """Collect `arguments`, and return whether pytest has found them all."""
        try:
            session.perform_collect(arguments)
        except pytest.UsageError as error:
            if report_as and not self._failures:
                self._report_uncollected(report_as, str(error))
            return False
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        """Keep pytest from importing a file that is only searched for, or only holds doctests."""
        empty = pytest.CollectReport(collector.nodeid, "passed", None, [])
        if self._found_files is not None and isinstance(collector, pytest.File):
            self._found_files.append(collector.path)
            return empty
        if _is_only_for_doctests(collector):
            return empty
        return None

    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.Module | None:
        """Use our own module where unittest or a `__main__` block chooses the tests."""
        if not (self._invocation.unittest or str(module_path) == self._invocation.main):
            return None
        self._module = SuiteModule.from_parent(parent, path=module_path)
        self._module.invocation = self._invocation
        self._module.names = self._unittest_names
        return self._module

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._failures.append(report)
        elif report.skipped and self._request.file and self._found_files is None:
            _, separator, rest = report.nodeid.partition("::")
            path = self._request.file + separator + rest
            self._server.emit(Skipped(path, failure_text(report)))

    def _report_failures(self, session: pytest.Session) -> None:
        """Report what has failed to be collected so far, by its path in the tree."""
        while self._failures:
            report = self._failures.pop(0)
            name, separator, rest = report.nodeid.partition("::")
            path = session.config.rootpath / name
            if name and path.exists():
                file = os.path.relpath(path, self._tree)
            else:
                file = self._request.file or "."
            self._report_uncollected(file + separator + rest, failure_text(report))

    def _report_uncollected(self, path: str, detail: str) -> None:
        self._server.emit(Uncollected(path, detail, is_not_found=compat.says_not_found(detail)))

    # Running

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """Report the collected tests, and then run them as the supervisor asks."""
        module = self._module
        items = session.items
        if module and module.may_hand_over_more:
            self._server.emit(MoreRunners())
        if module and module.pytest_args is not None and not self._invocation.from_main:
            self._server.emit(PytestMainCalled(module.pytest_args, os.getcwd(), dict(os.environ)))
            items = []
        groups = self._register(module.choose(items) if module else items)
        self._canaries = canaries.collect(session)
        # The profile vouches for the native threads of the package that it preloads.
        is_alone = can_fork(trust_native_threads=self._request.preload in sys.modules)
        is_forkable = is_alone and not has_module_teardown(items)
        self._server.emit(Collected(groups, is_forkable))
        self._server.serve(partial(self._handle, session.config))

    def _register(self, items: list[pytest.Item]) -> list[list[str]]:
        """Keep `items` by their ids, and return the ids in a group for each class."""
        groups: dict[str, list[str]] = {}
        for item in items:
            test = self._test_id(item)
            self._items.setdefault(test, []).append(item)
            groups.setdefault(_outermost_class(item), []).append(test)
        return [list(dict.fromkeys(group)) for group in groups.values()]

    def _test_id(self, item: pytest.Item) -> str:
        """The item's id, relative to the tree and the same in every sandbox."""
        _, separator, rest = item.nodeid.partition("::")
        return os.path.relpath(item.path, self._tree) + separator + shorten(rest, self._tree.parent)

    def _handle(self, config: pytest.Config, request: Request) -> None:
        if isinstance(request, Run):
            self._run(request)
        elif isinstance(request, Finish):
            finish(config)
        else:
            raise TypeError(f"{request} can't be done once a file is collected")

    def _run(self, request: Run) -> None:
        queue: list[tuple[str, pytest.Item]] = []
        for test in request.tests:
            queue.extend((test, item) for item in self._items.get(test, []))
        for position, (test, item) in enumerate(queue, start=1):
            # pytest tears down all that the following item doesn't share.
            following = queue[position][1] if position < len(queue) else None
            self._server.emit(Started(test))
            self._server.emit(self._run_item(item, following).as_event(test))
            self._server.wait()
        # After the tests, as tampering may only begin once the code under test is called.
        passed_canaries = self._run_canaries() if request.canaries else []
        self._server.emit(Done(passed_canaries))

    def _run_canaries(self) -> list[str]:
        """Run the canaries, and return the checks that turn out to be disarmed."""
        disarmed = []
        for item in self._canaries:
            with contextlib.suppress(Exception):  # a project's hook may know only its own tests
                if self._run_item(item, None).outcome == "passed":
                    disarmed.append(canaries.guarded_check(item))
        return disarmed

    def _run_item(self, item: pytest.Item, following: pytest.Item | None) -> Tally:
        self._tally = Tally()
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return self._tally

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._tally.add(report)


def _unittest_names(selection: list[str]) -> list[str]:
    """unittest's names for the selected tests of one file, or none if the whole file is meant."""
    names = [".".join(argument.split("::")[1:]) for argument in selection]
    if "" in names:
        return []
    return names


def _outermost_class(item: pytest.Item) -> str:
    """The id of the top-level class that holds `item`, or "" for a plain function."""
    for node in item.listchain():
        if isinstance(node, pytest.Class):
            return node.nodeid
    return ""


def _is_only_for_doctests(collector: pytest.Collector) -> bool:
    """Whether this is a source file that `--doctest-modules` has found in a folder.

    We name each file to pytest, which would then look for test functions in it too.
    """
    config = collector.config
    if type(collector) is not pytest.Module or not config.getoption("doctestmodules", False):
        return False
    patterns = config.getini("python_files")
    if any(compat.matches_file_pattern(pattern, collector.path) for pattern in patterns):
        return False
    named = [os.path.abspath(argument.partition("::")[0]) for argument in config.args]
    return str(collector.path) not in named
