"""The executor that runs tasks on a Dask cluster. Dask reruns what a lost worker held."""

import logging
import threading
import uuid
from collections import deque
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TypeVar

from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.pipeline.scheduling.executor import Call, SessionCall, TaskCall
from swe_tasks.runners.cancellation import Cancellation
from swe_tasks.runners.names import RunnerName
from swe_tasks.task.folder import Task

from .connection import Connection, DaskFuture, check_address
from .logs import divert_dask_logs
from .packed_task import PackedTask
from .worker import WorkerConfig, WorkerReply, serve, serve_without_task

logger = logging.getLogger(__name__)

_Key = TypeVar("_Key")
_Result = TypeVar("_Result")

_CALLS_PER_THREAD = 2  # that are under way at a time; each holds its packed task in memory


class DaskExecutor:
    """An `Executor` on the workers of one scheduler. It connects when there is work."""

    def __init__(self, address: str, runner: RunnerName, jobs: int | None, linger: float) -> None:
        """A worker keeps its session for `linger` seconds after its last call."""
        divert_dask_logs()
        check_address(address)
        self._address = address
        self._config = WorkerConfig(uuid.uuid4().hex, cache.source_hash(), runner, jobs, linger)
        self._lock = threading.Lock()  # guards `_connection`
        self._connection: Connection | None = None

    def run(self, calls: Mapping[_Key, Call[_Result]]) -> Iterator[tuple[_Key, _Result]]:
        unfinished = dict(calls)
        try:
            for key, result in self._run_connected(calls):
                del unfinished[key]
                yield key, result
        except MachineError as error:  # there is no scheduler, or no worker
            self.close()
            for key, call in unfinished.items():
                yield key, call.on_error(error)

    def run_one(self, call: Call[_Result], cancellation: Cancellation) -> _Result:
        try:
            connection = self._connect()
            future = self._send(connection, call)
            try:
                while True:
                    if connection.wait_for_any([future]):
                        reply: WorkerReply[_Result] | None = connection.fetch(future)
                        if reply is not None:
                            return reply.result
                    cancellation.check()
                    connection.count_threads()  # it raises if there are no workers
            finally:
                future.release()  # so that a call that has not started never does
        except Exception as error:
            return call.on_error(error)

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def _run_connected(self, calls: Mapping[_Key, Call[_Result]]) -> Iterator[tuple[_Key, _Result]]:
        """Keep the workers supplied, and yield the results. Raise if the cluster fails."""
        unsent = deque(calls.items())
        sent: dict[DaskFuture, _Key] = {}
        while unsent or sent:
            connection = self._connect()
            limit = _CALLS_PER_THREAD * connection.count_threads()
            while unsent and len(sent) < limit:
                key, call = unsent.popleft()
                try:
                    sent[self._send(connection, call)] = key
                except Exception as error:
                    yield key, call.on_error(error)

            for future in connection.wait_for_any(list(sent)):
                key = sent[future]
                call = calls[key]
                try:
                    reply: WorkerReply[_Result] | None = connection.fetch(future)
                    if reply is None:
                        continue
                    if isinstance(call, TaskCall):
                        _write_recorded_files(Task(call.folder), reply.recorded)
                    result = reply.result
                except Exception as error:
                    result = call.on_error(error)
                del sent[future]
                yield key, result

    def _connect(self) -> Connection:
        with self._lock:
            if self._connection is not None and self._connection.is_lost:
                self._connection.close()
                self._connection = None
            if self._connection is None:
                self._connection = Connection(self._address)
            return self._connection

    def _send(self, connection: Connection, call: Call[_Result]) -> DaskFuture:
        if isinstance(call, SessionCall):
            return connection.submit(partial(serve_without_task, self._config, call.prepare()))
        packed = PackedTask.of(Task(call.folder))
        logger.info("sending %s to the cluster", packed.id)
        return connection.submit(partial(serve, self._config, call.function, packed))


def _write_recorded_files(task: Task, recorded: dict[str, bytes]) -> None:
    """Write into the task's own folder what the worker has recorded in its copy."""
    for name, data in recorded.items():
        task.write(name, data)
