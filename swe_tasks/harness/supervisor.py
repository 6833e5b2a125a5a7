"""Run a command's tests, each file and each class apart, and blame crashes and hangs."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace

from .collector import Collector
from .commands import TEST_FILE, Command
from .interpreters import Interpreters, may_preload
from .limits import MAX_HANDOVERS
from .mirror import State
from .output import Output
from .records import FAILING, Outcome, RefusedError, Run, covers
from .script import SCRIPT
from .sources import Sources
from .stack import Stack
from .store import Store, content_name
from .workspace import Workspace


class Context:
    """What all runs in one sandbox share."""

    def __init__(self, workspace: Workspace, store: Store, output: Output) -> None:
        self.workspace = workspace
        self.store = store
        self.output = output
        self.interpreters = Interpreters(workspace, output)

    def check_disk(self) -> None:
        """A failure on a full disk says nothing about the task."""
        if shutil.disk_usage(self.workspace.folder).free < 1 << 20:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.workspace.folder))


class Supervisor:
    """Fills one `Run`."""

    def __init__(self, context: Context, sources: Sources, state: State) -> None:
        self.context = context
        self.sources = sources
        self.job = sources.job
        self.run = Run()
        self.failed_only_in_teardown: set[str] = set()
        self.block_goes_on = False
        self.skipped: dict[str, str] = {}  # what has skipped itself as it was collected, and why
        self._quiet_until = time.monotonic() + 0.5
        # All that could make one preloaded package differ from another.
        built = sorted(item for item in state.items() if item[0].startswith(("view", "graft")))
        self._build = content_name("", built)
        self._grafted = any(path.startswith("graft") for path, _ in built)

    def take(self, command: Command) -> None:
        """Run one call's tests. A `__main__` block is run again for each runner that it starts."""
        self.run.commands += 1
        for handovers in range(MAX_HANDOVERS + 1):
            self.block_goes_on = False
            self._take(replace(command, handovers=handovers))
            if not self.block_goes_on:
                return
        name = self.context.workspace.shorten(command.main or "")
        message = f"{name} starts a test runner more than {MAX_HANDOVERS} times. Start one for all."
        raise RefusedError("bad-task", message)

    def _take(self, command: Command) -> None:
        for collector in self.collectors(command):
            for group in collector.groups:
                tests = after_crash = collector.run(group, canaries=True)
                while tests:
                    tests = collector.run(tests, canaries=True)
                # Their class's teardown has not seen the tests up to the crash, and may miss them.
                self.failed_only_in_teardown.difference_update(after_crash)
            # A source file that pytest has only searched for tests is not one of theirs.
            file = collector.file or ""
            is_broken = file in self.run.uncollected and TEST_FILE.fullmatch(os.path.basename(file))
            if (collector.groups or is_broken) and file not in self.run.files:
                self.run.files.append(file)

    def settle(self) -> None:
        """A test that one call has passed is no pass if another call never got to it."""
        run, is_fixed = self.run, self.job.phase == "fixed"
        for test in run.tests:
            # A call that fails for a whole folder may not have selected it, so that makes no F2P.
            path = run.uncollected_above(test) if is_fixed else test.partition("::")[0]
            if path in run.uncollected:
                run.record(test, "error", run.details[path])
            for path in (path for path in self.skipped if covers(path, test)):
                run.record(test, "skipped", self.skipped[path])
            if run.commands < self.job.calls:
                made = f"{SCRIPT} made only {run.commands} of its {self.job.calls} calls of tests."
                run.record(test, "missing", made)

    def collectors(self, command: Command) -> Iterator[Collector]:
        """Collect each file that `command` selects, one at a time."""
        tree = self.context.workspace.tree
        named = [os.path.relpath(path, tree) for path in command.named_paths()]
        # A script may hand over tests of other files, so it is read in any case.
        script = command.main and not command.from_main and os.path.relpath(command.main, tree)
        # pytest has to parse the arguments before we know the files. Most often the guess holds.
        guess = script or next((f for f in named if f.endswith(".py") and self.wants(f)), None)
        with self._collector(command, guess, None) as first:
            if first.files is None:
                for path in named or [os.path.relpath(command.cwd, tree)]:
                    self.fail_collection(path, first.failure)
            files = {file: args for file, args in (first.files or {}).items() if self.wants(file)}
            if first.file and first.selection:
                files.pop(first.file, None)
                if not first.handed_over:
                    yield first
        for file, selection in files.items():
            with self._collector(command, file, selection) as collector:
                yield collector
        if first.handed_over:
            yield from self.collectors(first.handed_over)

    @contextlib.contextmanager
    def _collector(
        self, command: Command, file: str | None, selection: list[str] | None
    ) -> Iterator[Collector]:
        """Code under test must not rewrite the tests that come after it."""
        tests = (path for path in self.job.protected if path.endswith(".py"))
        with self.context.workspace.keeping(tests):
            collector = Collector(self, command, file, selection)
            with contextlib.closing(collector):
                yield collector
                collector.finish()

    def wants(self, test: str) -> bool:
        return not any(covers(ignored, test) for ignored in self.job.ignore)

    def interpreter(self, command: Command, file: str | None) -> Stack:
        recipe, tree = self.job.recipe, self.context.workspace.tree
        if recipe.preload and file and may_preload(recipe.preload, tree / file, tree):
            return self.context.interpreters.preloaded(
                command, recipe, self._build, grafted=self._grafted, timeout=self.job.timeout
            )
        return self.context.interpreters.cold(command)

    def fail_collection(self, path: str, detail: str) -> None:
        self.context.check_disk()
        self.context.output.close_section(f"{path}: not collected", detail)
        # An id that only the solution brings into being is merely missing on the base.
        is_missing = "::" in path and self.job.phase == "base" and "not found: " in detail
        if self.wants(path) and not is_missing and path not in self.run.uncollected:
            self.run.uncollected.append(path)
            self.run.details[path] = self.context.workspace.shorten(detail)

    def record(self, test: str, outcome: Outcome, detail: str) -> None:
        if outcome in FAILING:
            self.context.check_disk()
        self.context.output.close_section(f"{test}: {outcome}", detail)
        self.run.record(test, outcome, self.context.workspace.shorten(detail))
        if time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + 0.5
            self.context.store.say(f"testing: {len(self.run.tests)} done")
