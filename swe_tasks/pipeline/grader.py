"""`Grader`: grade one patch after another from a program, such as a trainer."""

import contextlib
import os
import threading
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Self

from swe_tasks import settings
from swe_tasks.errors import UsageError
from swe_tasks.runners.cancellation import Cancellation
from swe_tasks.runners.choose import usable_cores
from swe_tasks.runners.names import RunnerName
from swe_tasks.task.discover import find_tasks
from swe_tasks.task.folder import Task
from swe_tasks.verdict.grades import Grade

from . import cache_limit
from .grade.eligibility import require_gradable
from .grade.many import folders_by_id
from .grade.one import grade_from_error, grade_patch
from .grade.options import GradeOptions
from .grade.predictions import patch_bytes
from .scheduling.dispatch import open_executor
from .scheduling.executor import TaskCall
from .scheduling.session import Session, silent

_CLUSTER_THREADS = 256  # the most patches that are on a cluster at a time
_CLOSE_SECONDS = 10  # that `close` waits for the threads


class Grader:
    """Grades patches as `swe-tasks grade` does. Any thread may call it.

    A task is a folder, a folder of them, or an id or PR number in the default set. Only a wrong
    call raises `SweTasksError`: a broken task or machine gives a grade with the status `error`.
    """

    def __init__(
        self,
        *tasks: str | os.PathLike[str],
        runner: RunnerName = "docker",
        jobs: int | None = None,
        scheduler: str | None = None,
        use_cache: bool = True,
        cache_bytes: int = 4 << 30,
    ) -> None:
        """Raises `SweTasksError` too if the runner can't start."""
        if cache_bytes < 0:
            raise UsageError(f"cache_bytes must not be negative, and is {cache_bytes}.")
        settings.load()
        self._folders = folders_by_id(find_tasks(tasks))
        self._use_cache = use_cache
        self._cache_bytes = cache_bytes
        self._executor = open_executor(scheduler, runner, jobs, silent, stays_warm=True)
        # More than the cores, as some threads only wait for their task's control.
        threads = _CLUSTER_THREADS if scheduler else 2 * (jobs or usable_cores())
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix="swe-tasks-grader")
        self._lock = threading.Lock()  # guards the two below
        self._unfinished: set[Future[Grade]] = set()
        self._is_closed = False

    def grade(
        self,
        task_id: str,
        patch: str | bytes | None,
        *,
        timeout: float | None = None,
        fail_fast: bool = False,
    ) -> Grade:
        """Grade a patch, and wait for the result.

        `timeout` is the seconds that its build and tests may take. By default, that is scaled from
        the solution's time. With `fail_fast`, no test runs after the first that fails.
        """
        future = self.submit(task_id, patch, timeout=timeout, fail_fast=fail_fast)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C

    def submit(
        self,
        task_id: str,
        patch: str | bytes | None,
        *,
        timeout: float | None = None,
        fail_fast: bool = False,
    ) -> Future[Grade]:
        """Like `grade`, but return at once. The future can be cancelled until it is done."""
        folder = self._folder_of(task_id)
        options = GradeOptions(use_cache=self._use_cache, timeout=timeout, fail_fast=fail_fast)
        function = partial(
            _grade, patch=_as_bytes(patch), options=options, cache_bytes=self._cache_bytes
        )
        call = TaskCall(folder, function, partial(grade_from_error, folder.name, None))
        # It is never marked as running, as such a future can't be cancelled.
        future: Future[Grade] = Future()
        cancellation = Cancellation()
        future.add_done_callback(partial(self._forget, cancellation))
        with self._lock:
            if self._is_closed:
                raise UsageError("this Grader is closed. Make a new one.")
            self._threads.submit(self._work, call, future, cancellation)
            self._unfinished.add(future)
        return future

    def close(self) -> None:
        """Cancel the grades that are not done, and end every sandbox."""
        with self._lock:
            self._is_closed = True
            unfinished = list(self._unfinished)
        for future in unfinished:
            future.cancel()
        self._executor.close()
        # A thread may be in the middle of a download, which nothing interrupts.
        waiter = threading.Thread(target=self._threads.shutdown, daemon=True)
        waiter.start()
        waiter.join(_CLOSE_SECONDS)
        cache_limit.trim(self._cache_bytes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        """Wait for the grades that were submitted, unless the block has raised. Then close."""
        try:
            if error_type is None:
                with self._lock:
                    unfinished = list(self._unfinished)
                wait(unfinished)
        finally:
            self.close()

    def _folder_of(self, task_id: str) -> Path:
        folder = self._folders.get(task_id.lower()) if isinstance(task_id, str) else None
        if folder is None:
            raise UsageError(
                f"this Grader has no task {task_id!r}. Give the `id` of one from `load_tasks`."
            )
        return folder

    def _work(
        self, call: TaskCall[Grade], future: Future[Grade], cancellation: Cancellation
    ) -> None:
        if future.cancelled():
            return
        grade = self._executor.run_one(call, cancellation)
        with contextlib.suppress(InvalidStateError):  # it has been cancelled meanwhile
            future.set_result(grade)

    def _forget(self, cancellation: Cancellation, future: Future[Grade]) -> None:
        with self._lock:
            self._unfinished.discard(future)
        if future.cancelled():
            cancellation.cancel()
            future.set_running_or_notify_cancel()  # `wait` and `as_completed` go by this


def _as_bytes(patch: str | bytes | None) -> bytes:
    if isinstance(patch, bytes):
        return patch
    if patch is None or isinstance(patch, str):
        return patch_bytes(patch or "")
    raise UsageError(f"a patch is text, bytes or None, and not a {type(patch).__name__}.")


def _grade(
    task: Task, session: Session, patch: bytes, options: GradeOptions, cache_bytes: int
) -> Grade:
    grade = grade_patch(task, require_gradable(task, session), patch, session, options)
    cache_limit.trim_now_and_then(cache_bytes)
    return grade
