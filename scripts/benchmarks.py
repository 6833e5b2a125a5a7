"""The rows of `scripts/bench`. Each measures both of its sides in the same run.

Environments, images and compiled objects are warm, and no result is cached, unless a row says so.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache as remembered
from pathlib import Path

from swe_tasks import cache
from swe_tasks.cli.terminal import console, table
from swe_tasks.harness.contract.files import File
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.runners.choose import usable_cores
from swe_tasks.task.discover import find_tasks
from swe_tasks.task.folder import Task

TASKS = cache.bundled("tasks")
CPP_TASK = TASKS / "PaddlePaddle__Paddle-73276"
TOOL = [sys.executable, "-I", "-m", "swe_tasks"]
MEMORY_LIMIT_MB = 300


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    against: str
    theirs: float
    at_most: float  # times the other side; below 1, a speed-up

    def cells(self) -> list[str]:
        ratio = self.ours / self.theirs
        if self.at_most < 1:
            result, target = f"{1 / ratio:.1f}x faster", f"{1 / self.at_most:g}x faster"
        else:
            result, target = f"{ratio:.2f}x", f"within {self.at_most:g}x"
        met = "met" if ratio <= self.at_most else "MISSED"
        sides = [self.work, f"{self.ours:.2f}", self.against, f"{self.theirs:.2f}"]
        return [*sides, result, target, met]


def timed(*command: object, statuses: tuple[int, ...] | None = (0,), **options: object) -> float:
    started = time.monotonic()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if statuses and done.returncode not in statuses:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.monotonic() - started


def median(times: int, *command: object) -> float:
    return statistics.median(timed(*command) for _ in range(times))


def warm(runner: str, folders: list[Path]) -> None:
    with Session(runner) as session:
        for folder in folders:
            prepared = PreparedTask(Task(folder), session)
            session.runner.prepare(prepared.environment, prepared.progress)
            fix = prepared.apply(prepared.task.solution)
            if prepared.manifest.traits.prebuilds:
                prepared.submit(prepared.job("fixed", fix, [])).result()


def python_tasks() -> list[Path]:
    return [f for f in find_tasks([TASKS]) if Task(f).manifest.runtime.build == "overlay"]


@remembered
def verify_python_tasks(runner: str) -> float:
    warm(runner, python_tasks())
    return timed(*TOOL, "verify", *python_tasks(), "--runner", runner, "--no-cache")


def python_of(prepared: PreparedTask) -> Path:
    return cache.path("environments", prepared.environment.key, "bin/python")


def by_hand(prepared: PreparedTask, folder: Path) -> float:
    """The seconds that plain pytest takes for both phases. Laying out the files is not counted."""
    python = python_of(prepared)
    [installed] = python.parent.parent.glob("lib/*/site-packages/paddle")
    shutil.copytree(installed, folder / "python/paddle", copy_function=os.link)
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(folder / "python"), "HOME": str(folder)}
    seconds = 0.0
    for files, statuses in (
        (prepared.tests, None),
        (prepared.apply(prepared.task.solution).changes, (0,)),
    ):
        for path, file in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).unlink(missing_ok=True)
            (folder / path).write_bytes(file.data)
        pytest = [python, "-m", "pytest", "-q", "--rootdir=.", *prepared.test_files]
        seconds += sum(timed(*pytest, statuses=statuses, cwd=folder, env=env) for _ in range(2))
    return seconds


def local(folder: Path) -> Iterator[Row]:
    ours, theirs = verify_python_tasks("local"), 0.0
    with Session("local") as session:
        for task in python_tasks():
            with cache.scratch() as copy:
                theirs += by_hand(PreparedTask(Task(task), session), copy)
    yield Row(f"Verify {len(python_tasks())} Python tasks", ours, "pytest by hand", theirs, 1 / 3)


def docker(folder: Path) -> Iterator[Row]:
    ours, theirs = verify_python_tasks("docker"), verify_python_tasks("local")
    yield Row("The same in Docker", ours, "the local runner", theirs, 1.5)


def grade(folder: Path) -> Iterator[Row]:
    python = os.environ.get("SWEBENCH_PYTHON")
    if not python:
        print("grade: skipped. Set SWEBENCH_PYTHON to a Python that has swebench.", file=sys.stderr)
        return
    rows = folder / "tasks.jsonl"
    timed(*TOOL, "export", TASKS, "--format", "swebench", "--out", rows, "--build-images")
    warm("docker", find_tasks([TASKS]))
    ours = timed(*TOOL, "grade", "gold", "--tasks", TASKS, "--no-cache")
    graded = subprocess.check_output([*TOOL, "grade", "gold", "--tasks", TASKS, "--json"])
    if {grade["status"] for grade in json.loads(graded)["results"]} != {"resolved"}:
        sys.exit("grade did not resolve every task.")
    harness = [python, "-m", "swebench.harness.run_evaluation", "--dataset_name", rows]
    options = ["--predictions_path", "gold", "--run_id", "bench", "--max_workers", usable_cores()]
    theirs = timed(*harness, *options, cwd=folder)
    [report] = (json.loads(file.read_text()) for file in folder.rglob("gold.bench.json"))
    if report["resolved_instances"] != report["total_instances"]:
        sys.exit(f"swebench did not resolve every task: {report}")
    yield Row(f"Grade gold on {report['total_instances']} tasks", ours, "swebench", theirs, 1 / 2)


def graft(folder: Path) -> Iterator[Row]:
    warm("local", [CPP_TASK])
    with Session("local") as session:
        prepared = PreparedTask(Task(CPP_TASK), session)
        bare = median(5, python_of(prepared), "-c", "import paddle")
        shutil.rmtree(prepared.environment.objects, ignore_errors=True)  # the headers too
        cold = timed(*TOOL, "verify", CPP_TASK, "--runner", "local", "--no-cache")
        yield Row("A C++ task from no objects", cold, "import paddle", bare, 15)
        fix = prepared.apply(prepared.task.solution)
        path = next(path for path in fix.changes if "kernel" in path)
        edited = File.of(fix.changes[path].data + b"int edited = 1;\n")
        job = prepared.job("fixed", replace(fix, changes=fix.changes | {path: edited}), [])
        started = time.monotonic()
        failure = prepared.submit(job).result().failure
        if failure:
            sys.exit(f"the edit did not compile: {failure}")
        yield Row("Recompile a one-line edit", time.monotonic() - started, "import paddle", bare, 2)


def generate(folder: Path, tasks: int, tests: int) -> Path:
    """Write small tasks. One test in ten is F2P, and each class has ten tests."""
    token = os.urandom(4).hex()  # so that no earlier run is in the cache
    for number in range(tasks):
        lines = ["from values import bump"]
        for test in range(tests):
            if test % 10 == 0:
                lines.append(f"class Test{test}:")
            lines += [f"    def test_{test}(self): assert bump({test % 10}) == {test % 10 + 1}"]
        added = "".join(f"+{line}\n" for line in lines)
        files = {
            "task.toml": f'schema_version = 1\nrepo = "acme/values"\ntitle = "{token}"\n',
            "instruction.md": "bump(0) should be 1.\n",
            "base/values.py": "def bump(x):\n    return x and x + 1\n",
            "tests/test.patch": "--- /dev/null\n+++ b/tests/test_values.py\n"
            f"@@ -0,0 +1,{len(lines)} @@\n{added}",
            "solution/code.patch": "--- a/values.py\n+++ b/values.py\n@@ -1,2 +1,2 @@\n"
            f" def bump(x):\n-    return x and x + 1\n+    return x + 1  # {number}\n",
        }
        for name, text in files.items():
            Task(folder / f"acme__values-{number}").write(name, text)
    return folder


def many_tasks(folder: Path) -> Iterator[Row]:
    # The peak of our own process alone, which is all that grows with the number of tasks.
    measured = (
        "import resource, sys; from swe_tasks.cli import main; status = main(sys.argv[2:]);"
        "open(sys.argv[1], 'w').write(str(resource.getrusage(0).ru_maxrss)); sys.exit(status)"
    )
    verify = [sys.executable, "-I", "-c", measured, folder / "peak", "verify", "--runner", "local"]
    timed(*verify, generate(folder / "1", 1, 2))
    hundred = timed(*verify, generate(folder / "100", 100, 2))
    thousand = timed(*verify, generate(folder / "1000", 1000, 2))
    megabytes = int((folder / "peak").read_text()) / 1024
    yield Row("Verify 1,000 small tasks", thousand, "100 of them", hundred, 11)
    yield Row("Our memory for those, in MB", megabytes, "the limit", MEMORY_LIMIT_MB, 1)
    yield Row(
        "Those again, cached", timed(*verify, folder / "1000"), "the first run", thousand, 1 / 50
    )


def many_tests(folder: Path) -> Iterator[Row]:
    few, many = (
        timed(*TOOL, "verify", "--runner", "local", generate(folder / str(tests), 1, tests))
        for tests in (500, 5000)
    )
    yield Row("One task of 5,000 tests", many, "one of 500", few, 11)


def start_up(folder: Path) -> Iterator[Row]:
    ours = median(9, Path(sys.executable).with_name("swe-tasks"), "--help")
    theirs = median(9, sys.executable, "-c", "import pytest")
    yield Row("swe-tasks --help", ours, "import pytest", theirs, 1)


BENCHMARKS: dict[str, Callable[[Path], Iterator[Row]]] = {
    function.__name__.replace("_", "-"): function
    for function in (local, docker, grade, graft, many_tasks, many_tests, start_up)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of: {', '.join(BENCHMARKS)}")
    names = parser.parse_args().rows or list(BENCHMARKS)
    if unknown := set(names) - BENCHMARKS.keys():
        parser.error(f"there is no row {min(unknown)}")
    rows = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            for row in BENCHMARKS[name](Path(folder)):
                print(" | ".join(row.cells()), file=sys.stderr)
                rows.append(row.cells())
    columns = ["Work", "Seconds", "Against", "Seconds", "Result", "Target", ""]
    console().print(table(columns, rows))
    sys.exit(any(row[-1] == "MISSED" for row in rows))


if __name__ == "__main__":
    main()
