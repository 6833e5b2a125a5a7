"""A lock holds a task to the files that its origin had."""

from types import SimpleNamespace

import pytest

from support import write_task
from swe_tasks.errors import TaskError
from swe_tasks.pipeline.execution.locks import check_lock, new_lock
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.task.folder import Task
from swe_tasks.task.lock import Lock, Resolution

OTHER_HASH = "0" * 64


def prepared_with(tmp_path, lock):
    folder = write_task(tmp_path / "acme__stats-1", files={"base.lock": lock.model_dump_json()})
    return PreparedTask(Task(folder), SimpleNamespace(runner=None))


def test_only_the_files_of_the_same_origin_must_match(tmp_path):
    check_lock(prepared_with(tmp_path, Lock(files={"stats.py": OTHER_HASH})))  # it is in base/
    check_lock(prepared_with(tmp_path, Lock(origin="other==1", files={"gone.py": OTHER_HASH})))
    with pytest.raises(TaskError, match=r"gone\.py is not the file that was recorded"):
        check_lock(prepared_with(tmp_path, Lock(files={"gone.py": OTHER_HASH})))


def test_a_new_lock_keeps_the_pins_in_use_and_hashes_the_patched_files(tmp_path):
    used = Resolution(requirements=[], pins=[])
    unused = Resolution(requirements=["six"], pins=[])
    lock = new_lock(prepared_with(tmp_path, Lock(resolutions=[unused, used])))
    assert lock.resolutions == [used]
    assert list(lock.files) == ["stats.py"]  # the test file is new
