"""The protocol for doing some work on each of many tasks, wherever that runs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from swe_tasks.runners.cancellation import Cancellation
from swe_tasks.task.folder import Task

from .session import Session

_Key = TypeVar("_Key")
_Result = TypeVar("_Result")

# It may travel to a worker by its name. So it is a module's function, or a `partial` of one.
TaskFunction = Callable[[Task, Session], _Result]


@dataclass(frozen=True)
class TaskCall(Generic[_Result]):
    """A function to call with one task."""

    folder: Path
    function: TaskFunction[_Result]
    # Makes the result if the function raises, or can't be run. It never travels.
    on_error: Callable[[Exception], _Result]


@dataclass(frozen=True)
class SessionCall(Generic[_Result]):
    """Work that needs no task, as it makes one."""

    # Returns the function to call, with its inputs. Those may be large, so it is called late.
    prepare: Callable[[], Callable[[Session], _Result]]
    on_error: Callable[[Exception], _Result]


Call = TaskCall[_Result] | SessionCall[_Result]


class Executor(Protocol):
    """A place where calls run. One that fails never stops the others."""

    def run(self, calls: Mapping[_Key, Call[_Result]]) -> Iterator[tuple[_Key, _Result]]:
        """Start the calls in their order, and yield each one's key and result as it ends."""

    def run_one(self, call: Call[_Result], cancellation: Cancellation) -> _Result:
        """Wait for one call's result. Many threads may do this side by side."""

    def close(self) -> None:
        """Cancel the calls that have not started, and free what the executor holds."""
