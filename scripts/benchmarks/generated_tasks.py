"""The rows that need no Paddle: small tasks in great numbers, and the command's start-up."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.folder import Task

from .measure import TOOL, Measurement, median, timed
from .set_up import python_of

_MEMORY_LIMIT_MB = 300
_VERIFY = ["verify", "--runner", "local"]
# Writes down the peak of our own process alone, which is all that grows with the number of tasks.
_WITH_PEAK = (
    "import resource, sys; from swe_tasks.cli import main; status = main(sys.argv[2:]);"
    "open(sys.argv[1], 'w').write(str(resource.getrusage(0).ru_maxrss)); sys.exit(status)"
)


def generate(folder: Path, tasks: int, tests: int, class_size: int = 10, period: int = 10) -> Path:
    """Write small tasks that no cache has seen. One test in each `period` is F2P."""
    token = os.urandom(4).hex()
    for number in range(tasks):
        lines = ["from values import bump"]
        for test in range(tests):
            if test % class_size == 0:
                lines.append(f"class Test{test}:")
            value = test % period
            lines += [f"    def test_{test}(self): assert bump({value}) == {value + 1}"]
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


def many_classes(folder: Path, runs: int) -> Iterator[Measurement]:
    # Few tests fail, as plain pytest is slow to report each failure in a long file.
    [task] = generate(folder / "tasks", 1, 1500, class_size=1, period=500).iterdir()
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    with Session("local") as session:
        prepared = PreparedTask(Task(task), session)
        pytest = [*one_core, python_of(prepared), "-m", "pytest", "-q"]
        solved = prepared.apply(prepared.task.solution).changes
    for run in range(runs):
        ours = timed(*one_core, *TOOL, *_VERIFY, task, "--repeat", 1, "--no-cache")
        theirs = 0.0
        tree = folder / str(run)
        for files, status in ((prepared.task.base | prepared.tests, 1), (solved, 0)):
            for path, file in files.items():
                (tree / path).parent.mkdir(parents=True, exist_ok=True)
                (tree / path).write_bytes(file.data)
            theirs += timed(*pytest, statuses=(status,), cwd=tree)
        yield Measurement("Both phases of 1,500 classes", ours, "two pytest runs", theirs, 1.5)


def many_tasks(folder: Path, runs: int) -> Iterator[Measurement]:
    verify = [sys.executable, "-I", "-c", _WITH_PEAK, folder / "peak", *_VERIFY]
    timed(*verify, generate(folder / "1", 1, 2))
    for _ in range(runs):
        hundred = timed(*verify, generate(folder / "100", 100, 2))
        thousand = timed(*verify, generate(folder / "1000", 1000, 2))
        megabytes = int((folder / "peak").read_text()) / 1024
        again = timed(*verify, folder / "1000")
        yield Measurement("Verify 1,000 small tasks", thousand, "100 of them", hundred, 11)
        yield Measurement("Our memory for those, in MB", megabytes, "a limit", _MEMORY_LIMIT_MB, 1)
        yield Measurement("Those again, cached", again, "the first run", thousand, 1 / 50)


def many_tests(folder: Path, runs: int) -> Iterator[Measurement]:
    for _ in range(runs):
        few = timed(*TOOL, *_VERIFY, generate(folder / "few", 1, 500))
        many = timed(*TOOL, *_VERIFY, generate(folder / "many", 1, 5000))
        yield Measurement("One task of 5,000 tests", many, "one of 500", few, 11)


def start_up(folder: Path, runs: int) -> Iterator[Measurement]:
    for _ in range(runs):
        ours = median(9, Path(sys.executable).with_name("swe-tasks"), "--help")
        theirs = median(9, sys.executable, "-c", "import pytest")
        yield Measurement("swe-tasks --help", ours, "import pytest", theirs, 1)
