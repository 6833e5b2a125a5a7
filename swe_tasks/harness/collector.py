"""The supervisor's handle on one test file: collect it, run its tests, and blame what dies."""

from __future__ import annotations

import time
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from .channel import Message
from .commands import Command
from .limits import MAX_TESTS
from .processes import describe_exit
from .records import Outcome, RefusedError

if TYPE_CHECKING:
    from .supervisor import Supervisor

_CLEAN_UP_SECONDS = 10
_VANISHED = "It was gone when its file was collected again. Give it an id that does not change."


class Collector:
    """A process that has collected one file, and runs its tests on request."""

    def __init__(
        self, owner: Supervisor, command: Command, file: str | None, selection: list[str] | None
    ) -> None:
        self._owner = owner
        self._command = command
        self.file = file
        self.selection = selection
        self.files: dict[str, list[str]] | None = None
        self.groups: list[list[str]] = []
        self.failure = ""
        self.handed_over: Command | None = None  # by a call of pytest.main() in the file
        self._forkable = False
        self._collect()
        count = sum(map(len, self.groups))
        if count + len(owner.run.tests) > MAX_TESTS:
            self.close()
            raise RefusedError(
                "bad-task",
                f"{file} brings the task past the limit of {MAX_TESTS} tests. "
                "Select fewer in tests/test.sh.",
            )

    def close(self) -> None:
        self._stack.unwind(self._floor)

    def finish(self) -> None:
        """Give pytest's session a moment to end in its own way."""
        if self._stack.depth > self._floor:
            self._stack.send("finish")
            deadline = time.monotonic() + _CLEAN_UP_SECONDS
            while self._stack.next_event(deadline)["event"] not in ("exit", "timeout"):
                pass
            self.close()
            self._owner.context.output.close_section()

    def run(self, tests: list[str], *, canaries: bool) -> list[str]:
        """Run `tests` in one process. Return those that are left if it dies."""
        if self._stack.depth <= self._floor and not self._collect():
            for test in tests:
                self._owner.record(test, "error", self.failure)
            return []
        floor = self._stack.depth if self._forkable else self._floor
        start = self._stack.push if self._forkable else self._stack.send
        start("run", tests=tests, canaries=canaries)
        left, running, last = dict.fromkeys(tests), None, tests[0]
        while (event := self._next_event())["event"] not in ("done", "exit", "timeout"):
            if event["event"] == "started":
                running = last = event["test"]
            elif event["event"] == "finished" and event["test"] == running:
                self._owner.record(last, event["outcome"], event["detail"])
                if event["only_teardown"]:
                    self._owner.failed_only_in_teardown.add(last)
                running = left.pop(last, None)
                self._stack.resume()
        if event["event"] == "done" and not self._forkable:
            self.finish()
        self._stack.unwind(floor)
        if event["event"] == "done":
            for test in left:
                self._owner.record(test, "error", _VANISHED)
            run = self._owner.run
            run.passed_canaries = sorted({*run.passed_canaries, *event["passed_canaries"]})
            return []
        # Between two tests, it is the earlier one that has brought the process down.
        outcome: Outcome = "timeout" if event["event"] == "timeout" else "crashed"
        self._owner.record(last, outcome, self._explain(event))
        return [test for test in left if test != last]

    def _collect(self) -> bool:
        owner, workspace = self._owner, self._owner.context.workspace
        # What fails after a block's first tests is no fault of theirs.
        is_later = self._command.handovers and not self._command.from_main
        rest_of_block = "::__main__" if is_later else ""
        self._stack = owner.interpreter(self._command, self.file)
        self._floor = self._stack.depth
        self._stack.push(
            "collect",
            command=asdict(self._command),
            file=self.file,
            selection=self.selection,
            tree=str(workspace.tree),
            import_roots=workspace.import_roots(owner.sources),
            basetemp=str(workspace.basetemp),
            configuration=workspace.changed_configuration(owner.sources),
            originals=str(workspace.base_configuration),
            preload=owner.job.recipe.preload,
            pytest_args=owner.job.recipe.pytest_args,
        )
        while (event := self._next_event())["event"] not in ("collected", "exit", "timeout"):
            if event["event"] == "uncollected":
                owner.fail_collection(event["path"] + rest_of_block, event["detail"])
            elif event["event"] == "skipped":
                owner.skipped[event["path"]] = event["detail"]
            elif event["event"] == "more":
                owner.block_goes_on = True
            elif event["event"] == "pytest.main":
                self.handed_over = replace(self._command, **event["call"], from_main=True)
            elif event["event"] == "selected":
                self.files = event["files"]
                self.selection = event["files"][self.file] if event["collecting"] else None
        if event["event"] == "collected":
            self._forkable = event["forkable"]
            groups = (list(filter(owner.wants, group)) for group in event["groups"])
            self.groups = list(filter(None, groups))
            return True
        self.close()
        self.failure = self._explain(event)
        if self.file and self.selection and not (is_later and event.get("code") == 0):
            owner.fail_collection(self.file + rest_of_block, self.failure)
        return False

    def _next_event(self) -> Message:
        return self._stack.next_event(time.monotonic() + self._owner.job.timeout)

    def _explain(self, event: Message) -> str:
        if event["event"] == "timeout":
            cause = f"Stopped after {self._owner.job.timeout:g} s, the task's timeout."
        else:
            cause = f"The process {describe_exit(event['code'])}."
        return f"{self._owner.context.output.close_section()}\n{cause}".strip()
