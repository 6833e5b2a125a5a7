"""Call off one piece of work from another thread, while the rest of its session goes on."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from swe_tasks.errors import MachineError


class Cancellation:
    """A signal to stop. The jobs that a thread queues inside `applied()` obey it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # guards the two below
        self._is_cancelled = False
        self._stoppers: list[Callable[[], None]] = []

    def cancel(self) -> None:
        with self._lock:
            self._is_cancelled = True
            for stop in self._stoppers:
                stop()

    def check(self) -> None:
        """Raise `MachineError` if the work is cancelled. No result is kept after one of those."""
        if self._is_cancelled:
            raise MachineError("it was cancelled.")

    @contextlib.contextmanager
    def stopping_with(self, stop: Callable[[], None]) -> Iterator[None]:
        """Have `cancel` call `stop` while the block runs. `stop` must return at once."""
        with self._lock:
            self.check()
            self._stoppers.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stoppers.remove(stop)

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def current_cancellation() -> Cancellation:
    """The signal that this thread's work obeys. Outside `applied()`, one that never comes."""
    return _current.get() or Cancellation()
