"""Take a repeat's calls of test runners, and start their processes."""

from __future__ import annotations

from collections.abc import Collection

from ..portable.events import StartCall
from ..portable.invocation import Invocation
from ..workspace.preloading import Preloading
from ..workspace.sources import Sources
from .call import Call
from .call_process import CallProcess
from .interpreter_pool import may_preload
from .record import Record
from .sandbox_state import SandboxState


class Supervisor:
    """Runs the invocations of one repeat, and fills `record` with what happens."""

    def __init__(
        self,
        sandbox: SandboxState,
        sources: Sources,
        preloading: Preloading,
        *,
        left_out: Collection[str] = (),
        calls: Collection[int] | None = None,
        first: Supervisor | None = None,
    ) -> None:
        """A second opinion on `first` has some tests `left_out`, and may make only some `calls`."""
        self.record = Record(sandbox, sources.job)
        self.sandbox = sandbox
        self.sources = sources
        self.preloading = preloading
        self._job = sources.job
        self._left_out = left_out
        self._calls = calls  # by number
        self._first = first

    @property
    def has_hung(self) -> bool:
        """Whether a test has been stopped, here or in the run that this is a second opinion on."""
        if self._first and self._first.has_hung:
            return True
        return "timeout" in self.record.result.tests.values()

    def is_selected(self, test: str) -> bool:
        """Whether a test, or a path that holds tests, is to run."""
        return test not in self._left_out and not self.record.is_ignored(test)

    def run_invocation(self, invocation: Invocation) -> None:
        """Run one call's tests."""
        self.record.result.calls += 1
        if self._calls is None or self.record.result.calls in self._calls:
            Call(self, invocation).run()

    def before_run(
        self, process: CallProcess, tests: dict[int, str], *, is_forkable: bool
    ) -> dict[int, str]:
        """The tests that a process is to run itself, out of those that are due in it."""
        return tests

    def start_process(self, invocation: Invocation) -> CallProcess:
        """Fork a process for `invocation`: from a preloaded one, if the tests can't tell."""
        workspace = self.sandbox.workspace
        project = self._job.project
        pool = self.sandbox.interpreters
        holds_pytest = self.sources.holds_pytest(invocation.import_paths_in(workspace.tree))
        if holds_pytest:
            interpreter = pool.bare(invocation)  # each call imports it as the phase has it
        elif project.preload and may_preload(project.preload, invocation, workspace.tree):
            interpreter = pool.preloaded(invocation, project, self.preloading, self._job.timeout)
        else:
            interpreter = pool.cold(invocation)
        # Only a graded patch stops at a miss. It gets no say in the code of a later call's tests.
        keeps_rewritten = not holds_pytest and self._job.limits.stop_at == "never"
        request = StartCall(
            invocation=invocation,
            tree=str(workspace.tree),
            import_roots=workspace.import_roots(self.sources),
            basetemp=str(workspace.basetemp),
            rewritten_tests=str(workspace.rewritten_tests) if keeps_rewritten else "",
            changed_configuration=workspace.changed_configuration(self.sources),
            base_configuration=str(workspace.base_configuration),
            preload=project.preload,
            pytest_args=project.pytest_args,
            watches_network=self.sandbox.network.is_shared,
        )
        # A second opinion never starts short: its hangs go unreported, so none is confirmed.
        is_short = self.has_hung or (self._job.starts_short and not self._first)
        short_timeout = self._job.short_timeout if is_short else None
        sandbox = self.sandbox
        return CallProcess(
            interpreter, request, sandbox.output, sandbox.clock, self._job.timeout, short_timeout
        )
