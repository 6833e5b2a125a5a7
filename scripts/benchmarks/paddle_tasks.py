"""The rows that verify Paddle's tasks."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from swe_tasks import cache
from swe_tasks.harness.contract.files import File
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.runners.names import RunnerName
from swe_tasks.task.discover import find_tasks
from swe_tasks.task.folder import Task

from .measure import TOOL, Measurement, timed
from .set_up import TASKS, bare_import, bundled, python_of, warm

_FIRST_RELEASE = "1627b60"  # its tasks are measured, so that the row outlives changes to the set


def local(folder: Path, runs: int) -> Iterator[Measurement]:
    tasks = _python_tasks(folder)
    warm("local", tasks)
    for _ in range(runs):
        ours = _verify(tasks, "local")
        with Session("local") as session:
            theirs = sum(_by_hand(PreparedTask(Task(task), session)) for task in tasks)
        yield Measurement(f"Verify {len(tasks)} Python tasks", ours, "by hand", theirs, 1 / 6)


def docker(folder: Path, runs: int) -> Iterator[Measurement]:
    tasks = _python_tasks(folder)
    warm("local", tasks)
    warm("docker", tasks)
    for _ in range(runs):
        ours, theirs = _verify(tasks, "docker"), _verify(tasks, "local")
        yield Measurement("The same in Docker", ours, "the local runner", theirs, 1.25)


def graft(folder: Path, runs: int) -> Iterator[Measurement]:
    task = bundled("73276")
    warm("local", [task])
    for _ in range(runs):
        bare = bare_import(task)
        with Session("local") as session:
            prepared = PreparedTask(Task(task), session)
            shutil.rmtree(prepared.environment.objects)  # the precompiled headers too
            cold = _verify([task], "local")
            yield Measurement("73276 from no objects", cold, "an import", bare, 10)
            _recompile(prepared)  # the second build on a wheel precompiles its headers
            yield Measurement("Compile an edit to it", _recompile(prepared), "an import", bare, 2)


def _python_tasks(folder: Path) -> list[Path]:
    archive = folder / "tasks.tar"
    timed("git", "archive", "--output", archive, _FIRST_RELEASE, "tasks", cwd=TASKS.parent)
    shutil.unpack_archive(archive, folder)
    tasks = find_tasks([folder / "tasks"])
    return [task for task in tasks if Task(task).manifest.runtime.build == "overlay"]


def _verify(tasks: list[Path], runner: RunnerName) -> float:
    return timed(*TOOL, "verify", *tasks, "--runner", runner, "--no-cache")


def _by_hand(prepared: PreparedTask) -> float:
    """The seconds of plain pytest, twice in each phase. Laying out the files is not counted."""
    python = python_of(prepared)
    [installed] = python.parent.parent.glob("lib/*/site-packages/paddle")
    solved = prepared.apply(prepared.task.solution).changes
    pytest = [python, "-m", "pytest", "-q", "--rootdir=.", *prepared.test_files]
    seconds = 0.0
    with cache.scratch() as folder:
        shutil.copytree(installed, folder / "python/paddle", copy_function=os.link)
        env = {"PATH": os.environ["PATH"], "PYTHONPATH": f"{folder}/python", "HOME": str(folder)}
        for files, statuses in ((prepared.tests, None), (solved, (0,))):
            for path, file in files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).unlink(missing_ok=True)
                (folder / path).write_bytes(file.data)
            for _ in range(2):
                seconds += timed(*pytest, statuses=statuses, cwd=folder, env=env)
    return seconds


def _recompile(prepared: PreparedTask) -> float:
    """The seconds in which a new sandbox compiles and links a one-line edit of the solution."""
    fix = prepared.apply(prepared.task.solution)
    path = next(path for path in fix.changes if "kernel" in path)
    edited = File.of(fix.changes[path].data + f"int edited_{os.urandom(4).hex()} = 1;\n".encode())
    job = prepared.job("fixed", replace(fix, changes=fix.changes | {path: edited}), [])
    prepared.session.runner.prepare(prepared.environment, prepared.progress)
    started = time.monotonic()
    failure = prepared.submit(job).result().failure
    if failure:
        sys.exit(f"the edit did not compile: {failure}")
    return time.monotonic() - started
