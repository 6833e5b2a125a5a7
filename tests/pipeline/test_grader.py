"""`Grader` and `load_tasks`, as a trainer calls them."""

import gc
import os
import re
import socket
import subprocess
import sys
import threading
import uuid
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from support import BUGGY, FIXED, ROOT, codes, diff, eventually, processes_with, soak
from support.exported import docker
from swe_tasks import Grader, SweTasksError, cache, load_tasks
from swe_tasks.errors import MachineError
from swe_tasks.pipeline import cache_limit
from swe_tasks.pipeline.grade import control
from swe_tasks.runners import runner as runner_module
from swe_tasks.runners.local import LocalRunner

PATCHES = 1000 if os.environ.get("FULL_SIZE") else 16
FIX = diff({"stats.py": BUGGY}, {"stats.py": FIXED + "\n"})


def sleeper(marker):
    """A patch that hangs, with `marker` in a process's command line."""
    code = f"import subprocess\nsubprocess.call(['sh', '-c', 'sleep 9999; : {marker}'])\n"
    return diff({"stats.py": BUGGY}, {"stats.py": code})


def resident_megabytes():
    gc.collect()
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def own_containers():
    owner = f"label=swe-tasks.owner={socket.gethostname()}:{os.getpid()}"
    return set(docker("ps", "--all", "--quiet", "--filter", owner).stdout.split())


def held():
    """What this process holds: its threads and its descriptors."""
    gc.collect()
    return threading.active_count(), len(os.listdir("/proc/self/fd"))


def test_eight_threads_get_right_grades_and_leave_nothing(make_task, runner, tmp_path, monkeypatch):
    tasks = [make_task(toml="[tests]\ntimeout = 8") for _ in range(2)]
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    containers = own_containers() if runner == "docker" else set()
    threads, descriptors = held()
    memory = []

    with Grader(*tasks, runner=runner, jobs=8) as grader, ThreadPoolExecutor(8) as pool:

        def is_right(numbered):
            index, (kind, patch) = numbered
            grade = grader.grade(tasks[index % 2].name, patch)
            if index % 100 == 99:
                memory.append(resident_megabytes())
            return None if grade.status == soak.KINDS[kind][2] else (kind, grade)

        wrong = list(filter(None, pool.map(is_right, enumerate(soak.patches(PATCHES)))))

    print("MB after each 100 patches:", [round(size, 1) for size in memory])
    assert wrong == []
    assert max(memory, default=0) - min(memory[1:], default=0) < 10
    assert processes_with(str(tmp_path)) + os.listdir(tmp_path / "tmp") == []
    eventually(lambda: held()[0] <= threads)
    assert held()[1] <= descriptors + 1  # the lock on the cache's scratch folder
    if runner == "docker":
        assert own_containers() <= containers


def test_cancelling_ends_one_patch_and_closing_ends_all(make_task, runner):
    task = make_task(toml="[tests]\ntimeout = 900")
    first, second = uuid.uuid4().hex, uuid.uuid4().hex
    grader = Grader(task, runner=runner, jobs=1)
    running = grader.submit(task.name, sleeper(first), timeout=900)
    eventually(lambda: processes_with(first))
    queued, right = grader.submit(task.name, sleeper(second)), grader.submit(task.name.upper(), FIX)
    assert queued.cancel()
    assert running.cancel()
    assert wait([running, queued, right], timeout=120).not_done == set()
    assert (right.result().status, processes_with(first), processes_with(second)) == (
        "resolved",
        [],
        [],
    )

    again = grader.submit(task.name, sleeper(first), timeout=900)  # a cancelled grade is not cached
    eventually(lambda: processes_with(first))
    grader.close()
    with pytest.raises(CancelledError):
        again.result()
    assert processes_with(first) == []
    with pytest.raises(SweTasksError, match="closed"):
        grader.submit(task.name, FIX)


@pytest.mark.sandbox
def test_only_a_wrong_call_raises(make_task):
    valid, invalid = make_task(), make_task(solution=b"")
    with Grader(valid.parent, runner="local") as grader:
        for call in (("nobody", ""), (valid.name, 7), (7, "")):
            with pytest.raises(SweTasksError):
                grader.submit(*call)
        with pytest.raises(SweTasksError, match="timeout"):
            grader.grade(valid.name, "", timeout=0)
        assert grader.grade(invalid.name, FIX).status == "error"
        later = grader.submit(valid.name, None)
    assert (later.result().status, later.result().counts.pass_to_pass.total) == ("empty-patch", 1)


@pytest.mark.sandbox
def test_failures_are_forgotten(make_task, verify, tmp_path, monkeypatch):
    broken = tmp_path / "broken"
    task = make_task(f"def test_machine(): assert not os.path.exists('{broken}')")
    verify(task, record=True)
    monkeypatch.setattr(runner_module, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(control, "_FAILED_SECONDS", 0)

    def refuse(*_):
        raise MachineError("the index is down")

    with Grader(task, runner="local") as grader:
        with monkeypatch.context() as patch:
            patch.setattr(LocalRunner, "_install", refuse)
            assert "index is down" in grader.grade(task.name, FIX).reasons[0].message
        broken.touch()
        assert codes(grader.grade(task.name, FIX).reasons) == {"control-failed"}
        broken.unlink()
        assert grader.grade(task.name, "").status == "empty-patch"
        assert grader.grade(task.name, FIX).status == "resolved"


def test_the_cache_keeps_what_was_used_last():
    for age, name in enumerate(["new", "old", "used"]):
        files = [cache.path("results", f"{name}.json"), cache.path("logs", name, "fixed.log")]
        files += [cache.path("objects", "key", f"{name}.o"), cache.path("wheels", name)]
        for file in files:
            cache.write(file, "x" * 100_000)
            os.utime(file, (1000 - age, 1000 - age))
    cache.note_use(cache.path("results", "used.json"))
    cache.seal(cache.path("objects", "key", "used.o"))
    cache_limit.trim(650_000)
    left = [str(file.relative_to(cache.root())) for file in cache.root().rglob("*old*")]
    assert left == ["wheels/old"]
    assert len(list(cache.root().rglob("used*"))) == 5
    assert len(list(cache.root().rglob("new*"))) == 4


def test_tasks_load_without_solutions_and_without_the_unfit(make_task, caplog):
    task, broken = make_task(), make_task(toml="colour = 1")
    [loaded] = load_tasks(task.parent)
    assert (loaded.id, loaded.solution) == (task.name, None)
    assert loaded.instruction == (task / "instruction.md").read_text()
    assert broken.name in caplog.text
    assert "if not values" in load_tasks(task, with_solutions=True)[0].solution
    assert "PaddlePaddle__Paddle-73181" not in [task.id for task in load_tasks(ROOT / "tasks")]


@pytest.mark.docker
def test_the_reward_function_of_the_docs_runs(make_task, tmp_path):
    make_task()
    page = (ROOT / "docs/how-to/use-as-a-reward.md").read_text()
    program, shown = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", page, re.DOTALL).groups()
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == shown, done.stderr
