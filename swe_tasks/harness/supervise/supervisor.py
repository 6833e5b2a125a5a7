"""Run an invocation's tests, each file and each class apart, and record their outcomes."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace

from ..contract.events import Collect, Done, Finished, Skipped, Uncollected
from ..contract.invocation import Invocation
from ..contract.limits import MAX_HANDOVERS, MAX_TESTS
from ..contract.paths import SCRIPT
from ..contract.report import FAILING, JobFailedError, RepeatResult, covers
from ..policy.invocations import TEST_FILE
from ..workspace.preloading import Preloading
from ..workspace.sources import Sources
from .file_process import FileProcess
from .fork_client import ForkClient
from .interpreter_pool import may_preload
from .sandbox_state import SandboxState

_PROGRESS_SECONDS = 0.5


class Supervisor:
    """Runs the invocations of one repeat, and fills `run` with what happens."""

    def __init__(self, sandbox: SandboxState, sources: Sources, preloading: Preloading) -> None:
        self.run = RepeatResult()
        self.failed_only_in_teardown: set[str] = set()
        self._sandbox = sandbox
        self._workspace = sandbox.workspace
        self._sources = sources
        self._job = sources.job
        self._preloading = preloading
        self._main_block_has_more_runners = False
        self._skipped: dict[str, str] = {}  # what has skipped itself as it was collected, and why
        self._next_progress = time.monotonic() + _PROGRESS_SECONDS

    def is_selected(self, test: str) -> bool:
        """Whether a test, or a path that holds tests, is to run."""
        return not any(covers(ignored, test) for ignored in self._job.ignore)

    def run_invocation(self, invocation: Invocation) -> None:
        """Run one call's tests. A `__main__` block is run again for each runner that it starts."""
        self.run.calls += 1
        for handovers in range(MAX_HANDOVERS + 1):
            self._main_block_has_more_runners = False
            self._run_files(replace(invocation, handovers=handovers))
            if not self._main_block_has_more_runners:
                return
        name = self._workspace.shorten(invocation.main or "")
        message = f"{name} starts a test runner more than {MAX_HANDOVERS} times. Start one for all."
        raise JobFailedError("bad-task", message)

    def finalize_outcomes(self) -> None:
        """Take the pass from each test that one call has run, but another never got to."""
        run = self.run
        for test in run.tests:
            if self._job.phase == "fixed":
                path = run.uncollected_above(test)
            else:
                # A call that fails for a whole folder may not have selected it. That makes no F2P.
                path = test.partition("::")[0]
            if path in run.uncollected:
                run.record(test, "error", run.details[path])
            for skipped, reason in self._skipped.items():
                if covers(skipped, test):
                    run.record(test, "skipped", reason)
            if run.calls < self._job.calls:
                made = f"{SCRIPT} made only {run.calls} of its {self._job.calls} calls of tests."
                run.record(test, "missing", made)

    # Running

    def _run_files(self, invocation: Invocation) -> None:
        """Run each group of tests in each file that `invocation` selects."""
        for process in self._collected_files(invocation):
            for group in self._selected_groups(process):
                self._run_group(process, group)
            file = process.file or ""
            # A source file that pytest has only searched for tests is not a test file.
            is_broken = file in self.run.uncollected and TEST_FILE.fullmatch(os.path.basename(file))
            if (is_broken or self._selected_groups(process)) and file not in self.run.files:
                self.run.files.append(file)

    def _run_group(self, process: FileProcess, group: list[str]) -> None:
        """Run a group's tests together. After a crash, the rest go on in a new process."""
        after_crash = self._run_tests(process, group, canaries=True)
        left = after_crash
        while left:
            left = self._run_tests(process, left, canaries=True)
        # Their class's teardown has not seen the tests up to the crash, and may miss them.
        self.failed_only_in_teardown.difference_update(after_crash)

    def _run_tests(self, process: FileProcess, tests: list[str], *, canaries: bool) -> list[str]:
        """Run `tests` in one process, and record them. Return those that are left if it dies."""
        if not process.is_running:
            process.use_interpreter(self._interpreter(process.invocation, process.file))
            self._collect(process)
        if not process.is_running:
            for test in tests:
                self._record_test(Finished(test, "error", process.failure))
            return []
        recorded = set()
        for event in process.run(tests, canaries=canaries):
            if isinstance(event, Done):
                passed = {*self.run.passed_canaries, *event.passed_canaries}
                self.run.passed_canaries = sorted(passed)
            else:
                self._record_test(event)
                recorded.add(event.test)
        return [test for test in tests if test not in recorded]

    # Collecting

    def _collected_files(self, invocation: Invocation) -> Iterator[FileProcess]:
        """Collect each file that `invocation` selects, one at a time."""
        tree = self._workspace.tree
        named = [os.path.relpath(path, tree) for path in invocation.named_paths()]
        with self._file_process(invocation, self._first_file(invocation, named), None) as first:
            selected = first.files
            if selected is None:
                selected = {}
                for path in named or [os.path.relpath(invocation.cwd, tree)]:
                    self._record_uncollected(Uncollected(path, first.failure, is_not_found=False))
            files = {file: args for file, args in selected.items() if self.is_selected(file)}
            if first.file and first.selection:
                files.pop(first.file, None)
                if not first.handed_over:
                    yield first
        for file, selection in files.items():
            with self._file_process(invocation, file, selection) as process:
                yield process
        if first.handed_over:
            yield from self._collected_files(first.handed_over)

    def _first_file(self, invocation: Invocation, named: list[str]) -> str | None:
        """Guess a file that `invocation` selects.

        Only pytest can tell which files the arguments select. The process that finds out goes on
        to collect this one if the guess holds, as it most often does.
        """
        if invocation.main and not invocation.from_main:
            # A script may hand over tests of other files, so it is read even if it isn't selected.
            return os.path.relpath(invocation.main, self._workspace.tree)
        for path in named:
            if path.endswith(".py") and self.is_selected(path):
                return path
        return None

    @contextlib.contextmanager
    def _file_process(
        self, invocation: Invocation, file: str | None, selection: list[str] | None
    ) -> Iterator[FileProcess]:
        """Collect `file` in a process that ends with the block.

        The test files are then put back, as code under test must not rewrite those that follow.
        """
        test_files = [path for path in self._job.protected if path.endswith(".py")]
        request = Collect(
            invocation=invocation,
            file=file,
            selection=selection,
            tree=str(self._workspace.tree),
            import_roots=self._workspace.import_roots(self._sources),
            basetemp=str(self._workspace.basetemp),
            changed_configuration=self._workspace.changed_configuration(self._sources),
            base_configuration=str(self._workspace.base_configuration),
            preload=self._job.project.preload,
            pytest_args=self._job.project.pytest_args,
        )
        with self._workspace.keeping(test_files):
            interpreter = self._interpreter(invocation, file)
            process = FileProcess(interpreter, request, self._sandbox.output, self._job.timeout)
            with contextlib.closing(process):
                self._collect(process)
                self._check_test_limit(process)
                yield process
                process.finish()

    def _interpreter(self, invocation: Invocation, file: str | None) -> ForkClient:
        """The interpreter to fork for `file`: a preloaded one, if the file can't tell."""
        project = self._job.project
        tree = self._workspace.tree
        pool = self._sandbox.interpreters
        if project.preload and file and may_preload(project.preload, tree / file, tree):
            return pool.preloaded(invocation, project, self._preloading, self._job.timeout)
        return pool.cold(invocation)

    def _collect(self, process: FileProcess) -> None:
        """Have `process` collect its file, and record what happens."""
        for event in process.collect():
            if isinstance(event, Uncollected):
                self._record_uncollected(event)
            elif isinstance(event, Skipped):
                self._skipped[event.path] = event.detail
            else:
                self._main_block_has_more_runners = True

    def _selected_groups(self, process: FileProcess) -> list[list[str]]:
        """The file's groups, with only the tests that are to run."""
        groups = []
        for group in process.groups:
            tests = [test for test in group if self.is_selected(test)]
            if tests:
                groups.append(tests)
        return groups

    def _check_test_limit(self, process: FileProcess) -> None:
        count = sum(len(group) for group in self._selected_groups(process))
        if count + len(self.run.tests) > MAX_TESTS:
            raise JobFailedError(
                "bad-task",
                f"{process.file} brings the task past the limit of {MAX_TESTS} tests. "
                "Select fewer in tests/test.sh.",
            )

    # Recording

    def _record_uncollected(self, event: Uncollected) -> None:
        path = event.path
        self._sandbox.check_disk()
        self._sandbox.output.close_section(f"{path}: not collected", event.detail)
        if event.is_not_found and "::" in path and self._job.phase == "base":
            return  # an id that only the solution brings into being is merely missing on the base
        if self.is_selected(path) and path not in self.run.uncollected:
            self.run.uncollected.append(path)
            self.run.details[path] = self._workspace.shorten(event.detail)

    def _record_test(self, event: Finished) -> None:
        if event.outcome in FAILING:
            self._sandbox.check_disk()
        self._sandbox.output.close_section(f"{event.test}: {event.outcome}", event.detail)
        self.run.record(event.test, event.outcome, self._workspace.shorten(event.detail))
        if event.failed_only_in_teardown:
            self.failed_only_in_teardown.add(event.test)
        if time.monotonic() > self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            self._sandbox.store.progress(f"testing: {len(self.run.tests)} done")
