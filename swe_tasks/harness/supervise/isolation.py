"""Confirm that what failed among the other tests also fails with none before it."""

from __future__ import annotations

from collections import deque

from ..contract.invocation import Invocation
from ..contract.report import FAILING, covers
from ..workspace.preloading import Preloading
from ..workspace.sources import Sources
from ..workspace.tree_sync import scan
from .sandbox_state import SandboxState
from .supervisor import Supervisor


class IsolationCheck(Supervisor):
    """Runs each failed test in a process of its own, until something writes to the workspace.

    The caller then resets the workspace, and starts another pass for those that are left.
    """

    def __init__(
        self, sandbox: SandboxState, sources: Sources, preloading: Preloading, together: Supervisor
    ) -> None:
        super().__init__(sandbox, sources, preloading)
        self._together = together
        failing = [test for test, outcome in together.run.tests.items() if outcome in FAILING]
        self.unconfirmed = {*failing, *together.run.uncollected}
        self.tree_modified = False
        # By the call's number: a script may run a test several times, and it need fail only once.
        self._tried: set[tuple[int, str | None]] = set()
        self._call = 0

    def start_pass(self) -> None:
        """Get ready for the same calls again, in a workspace that has been reset."""
        self._call = 0
        self.tree_modified = False

    def is_selected(self, test: str) -> bool:
        """Whether a test, or a path that holds tests, is still to be tried in this call."""
        if self.tree_modified or (self._call, test) in self._tried:
            return False
        if test in self.unconfirmed:
            return True
        if "::" in test:
            return False
        return any(covers(test, other) or covers(other, test) for other in self.unconfirmed)

    def _run_files(self, invocation: Invocation) -> None:
        """Run the unconfirmed tests of `invocation` one by one, while the workspace is clean."""
        self._call += 1
        if self.tree_modified or not self.unconfirmed:
            return
        root = str(self._workspace.root)
        clean = scan(root)
        for process in self._collected_files(invocation):
            after_collection = scan(root)
            current = after_collection
            tried_before = len(self._tried)
            left: deque[str] = deque()
            for group in self._selected_groups(process):
                left.extend(group)
            while left and current == after_collection:
                test = left.popleft()
                self._run_tests(process, [test], canaries=False)
                self._tried.add((self._call, test))
                current = scan(root)
            if not left:
                self._tried.add((self._call, process.file))

            if len(self._tried) == tried_before:
                # A script that is done is still read in every pass. If its writes ended the pass,
                # they would end the next one at the same place.
                clean = current
            elif left or current != clean:
                self.tree_modified = True
                process.close()
                break
        self.unconfirmed = {test for test in self.unconfirmed if not self._has_failed_alone(test)}

    def _has_failed_alone(self, test: str) -> bool:
        if test.partition("::")[0] in self.run.uncollected:
            return True
        # A class's teardown may fail only because the class's other tests have not run.
        is_excused = (
            test in self.failed_only_in_teardown
            and test not in self._together.failed_only_in_teardown
        )
        return self.run.outcome(test) in FAILING and not is_excused
