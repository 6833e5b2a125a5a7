"""Confirm that what failed among the other tests also fails with none before it."""

from __future__ import annotations

from .commands import Command
from .mirror import State, scan
from .records import FAILING, covers
from .sources import Sources
from .supervisor import Context, Supervisor


class AloneSupervisor(Supervisor):
    """Runs each suspect in a process of its own, until something writes to the workspace.

    The caller then resets the workspace, and starts another pass for those that are left.
    """

    def __init__(
        self, context: Context, sources: Sources, state: State, together: Supervisor
    ) -> None:
        super().__init__(context, sources, state)
        self._together = together
        failing = [test for test, outcome in together.run.tests.items() if outcome in FAILING]
        self.unconfirmed = {*failing, *together.run.uncollected}
        # A script may run one test several times, and it need fail in only one of those calls.
        self._tried: set[tuple[int, str | None]] = set()
        self._call = 0
        self.spoiled = False

    def start_pass(self) -> None:
        self._call, self.spoiled = 0, False

    def wants(self, test: str) -> bool:
        if self.spoiled or (self._call, test) in self._tried:
            return False
        if test in self.unconfirmed or "::" in test:
            return test in self.unconfirmed
        return any(covers(test, other) or covers(other, test) for other in self.unconfirmed)

    def _take(self, command: Command) -> None:
        self._call += 1
        if self.spoiled or not self.unconfirmed:
            return
        root = self.context.workspace.mirror.root
        fresh = scan(root)
        for collector in self.collectors(command):
            collected = now = scan(root)
            tried = len(self._tried)
            left = [test for group in reversed(collector.groups) for test in reversed(group)]
            while left and now == collected:
                collector.run(left[-1:], canaries=False)
                self._tried.add((self._call, left.pop()))
                now = scan(root)
            if not left:
                self._tried.add((self._call, collector.file))
            if len(self._tried) == tried:
                fresh = now  # a script is read in every pass, and another would get no further
            elif now != fresh or left:
                self.spoiled = True
                collector.close()
                break
        self.unconfirmed = {test for test in self.unconfirmed if not self._fails(test)}

    def _fails(self, test: str) -> bool:
        # A class's teardown may fail only because the class's other tests have not run.
        only_teardown = self.failed_only_in_teardown
        is_excused = test in only_teardown and test not in self._together.failed_only_in_teardown
        has_failed = self.run.outcome(test) in FAILING and not is_excused
        return has_failed or test.partition("::")[0] in self.run.uncollected
