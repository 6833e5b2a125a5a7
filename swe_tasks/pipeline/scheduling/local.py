"""The executor that runs tasks in this process."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from swe_tasks.runners.cancellation import Cancellation
from swe_tasks.task.folder import Task

from .executor import Call, SessionCall
from .session import Session

_Key = TypeVar("_Key")
_Result = TypeVar("_Result")


class LocalExecutor:
    """An `Executor` on the threads of one session, which it closes in the end."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def run(self, calls: Mapping[_Key, Call[_Result]]) -> Iterator[tuple[_Key, _Result]]:
        return self._session.map_unordered(lambda key: (key, self._call(calls[key])), calls)

    def run_one(self, call: Call[_Result], cancellation: Cancellation) -> _Result:
        with cancellation.applied():
            return self._call(call)

    def close(self) -> None:
        self._session.close()

    def _call(self, call: Call[_Result]) -> _Result:
        try:
            if isinstance(call, SessionCall):
                return call.prepare()(self._session)
            return call.function(Task(call.folder), self._session)
        except Exception as error:
            return call.on_error(error)
