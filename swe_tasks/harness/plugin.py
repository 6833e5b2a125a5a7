"""The pytest plugin: collect one file, then run the tests that the supervisor names."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.pathlib import fnmatch_ex

from . import canaries
from .channel import Message
from .commands import Command
from .forks import Line, can_fork
from .outcomes import Tally, failure_text
from .suites import SuiteModule
from .teardown import finish, undoes_its_import
from .workspace import shorten


class Plugin:
    def __init__(
        self, line: Line, command: Command, request: Message, on_configured: Callable[[], None]
    ) -> None:
        self._line = line
        self._command = command
        self._request = request
        self._tree = Path(request["tree"])
        self._on_configured = on_configured
        self._surveyed: list[Path] | None = None
        self._names: list[str] = []
        self._module: SuiteModule | None = None
        self._failures: list[pytest.CollectReport] = []
        self._items: dict[str, list[pytest.Item]] = {}  # a plugin may give two tests one id
        self._canaries: list[pytest.Item] = []
        self._tally = Tally()

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        parser.addini("cache_dir", "We set it, even where the cache's plugin is switched off.")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        self._on_configured()
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.dist = "no"  # pytest-xdist would take the tests out of our sight

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        file, selection = self._request["file"], self._request["selection"]
        if selection is None:
            files, has_imported = self._select(session)
            self._report_failures(session)
            collecting = file in files and not has_imported
            self._line.emit("selected", files=files, collecting=collecting)
            if not collecting:
                finish(session.config)
            selection = files[file]
        if self._command.unittest:
            names = [".".join(argument.split("::")[1:]) for argument in selection]
            self._names, selection = names * all(names), [selection[0].partition("::")[0]]
        self._collect(session, file, selection)
        self._report_failures(session)
        return True

    def _select(self, session: pytest.Session) -> tuple[dict[str, list[str]], bool]:
        """The arguments that select each file's tests, found without importing any test.

        Also whether that has imported the conftest files of other folders.
        """
        files: dict[str, list[str]] = {}
        has_imported = False
        for argument in [] if session.config.option.collectonly else session.config.args:
            name, separator, rest = argument.partition("::")
            paths = [Path(os.path.abspath(name))]
            if paths[0].is_dir() or (session.config.option.pyargs and not paths[0].exists()):
                paths = self._surveyed = []
                session.perform_collect([name])
                self._surveyed, has_imported = None, True
            for path in paths:
                selectors = files.setdefault(os.path.relpath(path, self._tree), [])
                selectors.append(f"{path}{separator}{rest}")
        return files, has_imported

    def _collect(self, session: pytest.Session, file: str, selection: list[str]) -> None:
        """pytest would run none of a file's tests if one id is not there. Only that one fails."""
        whole = [argument for argument in selection if "::" not in argument][:1]

        def finds(arguments: list[str], path: str) -> bool:
            try:
                session.perform_collect(arguments)
            except pytest.UsageError as error:
                if path and not self._failures:
                    self._line.emit("uncollected", path=path, detail=str(error))
                return False
            return True

        if whole and not finds(whole, file):
            return
        if selection == whole or finds(selection, "") or self._failures:
            return
        found = [a for a in selection if finds([a], f"{file}::{a.partition('::')[2]}")]
        if found:
            session.perform_collect(found)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        if self._surveyed is not None and isinstance(collector, pytest.File):
            self._surveyed.append(collector.path)
        elif not _is_only_for_doctests(collector):
            return None
        return pytest.CollectReport(collector.nodeid, "passed", None, [])

    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.Module | None:
        if not (self._command.unittest or str(module_path) == self._command.main):
            return None
        self._module = SuiteModule.from_parent(parent, path=module_path)
        self._module.command, self._module.names = self._command, self._names
        return self._module

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._failures.append(report)
        elif report.skipped and self._request["file"] and self._surveyed is None:
            _, separator, rest = report.nodeid.partition("::")
            path = self._request["file"] + separator + rest
            self._line.emit("skipped", path=path, detail=failure_text(report))

    def _report_failures(self, session: pytest.Session) -> None:
        while self._failures:
            report = self._failures.pop(0)
            name, separator, rest = report.nodeid.partition("::")
            path = session.config.rootpath / name
            is_known = name and path.exists()
            file = os.path.relpath(path, self._tree) if is_known else self._request["file"] or "."
            self._line.emit(
                "uncollected", path=file + separator + rest, detail=failure_text(report)
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        module, items = self._module, session.items
        if module and module.may_hand_over_more:
            self._line.emit("more")
        if module and module.pytest_args is not None and not self._command.from_main:
            call = {"args": module.pytest_args, "cwd": os.getcwd(), "env": dict(os.environ)}
            self._line.emit("pytest.main", call=call)
            items = []
        groups: dict[str, dict[str, None]] = {}
        for item in module.choose(items) if module else items:
            test = self._id(item)
            self._items.setdefault(test, []).append(item)
            classes = (node for node in item.listchain() if isinstance(node, pytest.Class))
            groups.setdefault(next((c.nodeid for c in classes), ""), {})[test] = None
        self._canaries = canaries.collect(session)
        # The profile vouches for the native threads of the package that it preloads.
        forkable = can_fork(trust_native_threads=self._request["preload"] in sys.modules)
        self._line.emit(
            "collected",
            groups=list(map(list, groups.values())),
            forkable=forkable and not undoes_its_import(items),
        )
        self._line.serve({"run": self._run, "finish": lambda _: finish(session.config)})

    def _id(self, item: pytest.Item) -> str:
        """Relative to the tree, whatever pytest's root is, and the same in every sandbox."""
        _, separator, rest = item.nodeid.partition("::")
        return os.path.relpath(item.path, self._tree) + separator + shorten(rest, self._tree.parent)

    def _run(self, request: Message) -> None:
        tests = [(test, item) for test in request["tests"] for item in self._items.get(test, ())]
        for (test, item), (_, following) in zip(tests, [*tests[1:], (None, None)]):
            self._line.emit("started", test=test)
            self._line.emit("finished", test=test, **self._run_one(item, following).summary())
            self._line.wait()
        # After the tests, as tampering may only begin once the code under test is called.
        passed = []
        for item in self._canaries if request["canaries"] else []:
            with contextlib.suppress(Exception):  # a project's hook may know only its own tests
                if self._run_one(item, None).outcome == "passed":
                    passed.append(canaries.name(item))
        self._line.emit("done", passed_canaries=passed)
        if request.get("fork"):
            os._exit(0)

    def _run_one(self, item: pytest.Item, following: pytest.Item | None) -> Tally:
        self._tally = Tally()
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return self._tally

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._tally.add(report)


def _is_only_for_doctests(collector: pytest.Collector) -> bool:
    """pytest takes a file that we name for a test file, though it was only found in a folder."""
    config = collector.config
    if type(collector) is not pytest.Module or not config.getoption("doctestmodules", False):
        return False
    named = (os.path.abspath(argument.partition("::")[0]) for argument in config.args)
    patterns = config.getini("python_files")
    is_test_file = any(fnmatch_ex(pattern, collector.path) for pattern in patterns)
    return not is_test_file and str(collector.path) not in named
