"""Where a command's output goes: results to stdout, and progress to stderr."""

import os
import sys
import threading
import time
from collections.abc import Iterable
from typing import Self

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from swe_tasks.text import json_text, one_line, printable

_STYLES = {
    **dict.fromkeys(["valid", "resolved", "submitted", "ok"], "green"),
    **dict.fromkeys(["invalid", "error", "flaky", "unresolved", "missing"], "red"),
}
_PAUSE = 5.0  # between two lines of a log that differ only in their figures


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Leave a closed pipe to `main`. rich would exit with 1, which blames a task."""
        self.quiet = True
        raise BrokenPipeError


def console(*, stderr: bool = False) -> Console:
    """A console that takes nothing for markup, and doesn't fold the lines of a log."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 200
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def status(word: str) -> Text:
    """A verdict or a status, in its colour."""
    return Text(word, style=f"bold {_STYLES.get(word, 'yellow')}")


def table(columns: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    """A table whose cells show users' text as it is."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        grid.add_column(column, overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else one_line(cell) for cell in row))
    return grid


def is_stdout(out: str) -> bool:
    """Whether the path `out` is stdout, by any name.

    Opening it by a name, such as /dev/stdout, would empty a file that it appends to.
    """
    if out == "-":
        return True
    if out == os.devnull:
        return False
    try:
        return os.path.samestat(os.stat(out), os.fstat(1))
    except OSError:
        return False


def print_json(**document: object) -> None:
    print(json_text({"schema_version": 1, **document}))


class ProgressDisplay:
    """A bar and a live line for each task at work on a terminal, and plain lines in a log."""

    def __init__(self, total: int) -> None:
        self._console = console(stderr=True)
        self.total = total
        self._done = 0
        self._doing: dict[str, str] = {}
        self._quiet_until: dict[tuple[str, str], float] = {}  # by task and step
        self._lock = threading.Lock()
        self._live = Live(
            console=self._console,
            transient=True,
            get_renderable=self._render,
            redirect_stdout=False,
        )

    def __call__(self, task: str, text: str) -> None:
        """Show what a task is doing, or with no task, a remark on the whole run."""
        if not task:
            self._print(Text(printable(text)))
            return
        with self._lock:
            step = task, _step(text)
            self._doing[task] = text
            is_too_soon = time.monotonic() < self._quiet_until.get(step, 0)
            if self._console.is_terminal or is_too_soon:
                return
            self._quiet_until[step] = time.monotonic() + _PAUSE
        self._print(Text(one_line(f"{task}: {text}"), style="dim"))

    def finish(self, task: str, word: str, remark: str = "") -> None:
        """Print that a task is done, with its verdict or status as `word`."""
        with self._lock:
            self._doing.pop(task, None)
            self._done += 1
        counter = f"[{self._done}/{self.total}] "
        self._print(Text.assemble(counter, one_line(task), ": ", status(word), one_line(remark)))

    def restart(self, total: int) -> None:
        """Count from nothing again, for the command's next stage."""
        with self._lock:
            self._doing.clear()
            self._done = 0
            self.total = total

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def _print(self, line: Text) -> None:
        if self._console.is_terminal:
            self._console.print(line, soft_wrap=True)
        else:
            sys.stderr.write(f"{line.plain}\n")

    def _render(self) -> Group:
        with self._lock:
            lines = [one_line(f"{task}: {text}") for task, text in self._doing.items()]
        texts = [Text(line, style="dim", no_wrap=True) for line in lines]
        if self.total < 2:
            return Group(*texts)
        bar = Table.grid(padding=(0, 1))
        bar.add_row(ProgressBar(self.total, self._done, width=40), f"{self._done}/{self.total}")
        return Group(*texts, bar)


def _step(text: str) -> str:
    """A progress text without its figures."""
    return text.partition(":")[0]
