"""The rows that grade patches in Docker."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from swe_tasks import Grader
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.runners.choose import usable_cores
from swe_tasks.task.discover import find_tasks
from swe_tasks.task.folder import Task

from .measure import TOOL, Measurement, timed
from .set_up import TASKS, bare_import, bundled, edited_solution, warm

# The work, its task, the file that each patch edits anew, and the target in imports.
_EDITS = [
    ("a Python patch", "73855", "python/paddle/nn/functional/loss.py", 1.5),
    ("an edit to 73276", "73276", "paddle/phi/kernels/cpu/index_sample_kernel.cc", 3),
    ("an edit to 72906", "72906", "paddle/phi/kernels/impl/lerp_kernel_impl.h", 5),
]


def grader(folder: Path, runs: int) -> Iterator[Measurement]:
    for work, number, path, target in _EDITS:
        task = bundled(number)
        with Session("docker") as session:
            prepared = PreparedTask(Task(task), session)
            patches = [edited_solution(prepared, [path]) for _ in range(runs + 1)]
        with Grader(task, use_cache=False) as warm_grader:
            _grade_one(warm_grader, task, patches.pop())
            for patch in patches:
                bare = bare_import(task)  # it is also the pause in which a model would write
                seconds = _grade_one(warm_grader, task, patch)
                yield Measurement(f"A warm Grader, {work}", seconds, "an import", bare, target)


def grade(folder: Path, runs: int) -> Iterator[Measurement]:
    python = os.environ.get("SWEBENCH_PYTHON")
    if not python:
        print("grade: skipped. Set SWEBENCH_PYTHON to a Python that has swebench.", file=sys.stderr)
        return
    rows = folder / "tasks.jsonl"
    timed(*TOOL, "export", TASKS, "--format", "swebench", "--out", rows, "--build-images")
    tasks = [task for task in find_tasks([TASKS]) if Task(task).manifest.device == "cpu"]
    warm("docker", tasks)
    for run in range(runs):
        predictions = folder / "predictions.jsonl"
        _write_fresh_gold(predictions, tasks)
        ours = _grade_all(predictions)
        theirs = _swebench(python, rows, predictions, f"bench{run}")
        yield Measurement(f"Grade gold on {len(tasks)} tasks", ours, "swebench", theirs, 1 / 2)


def _grade_one(warm_grader: Grader, task: Path, patch: str) -> float:
    started = time.monotonic()
    result = warm_grader.grade(task.name, patch)
    if result.status != "resolved":
        sys.exit(f"{task.name} was not resolved: {result.reasons}")
    return time.monotonic() - started


def _write_fresh_gold(target: Path, tasks: list[Path]) -> None:
    """Write the solutions as predictions, with every file edited so that it is compiled afresh."""
    lines = []
    with Session("docker") as session:
        for folder in tasks:
            prepared = PreparedTask(Task(folder), session)
            patch = edited_solution(prepared, prepared.task.solution.paths)
            row = {"instance_id": folder.name, "model_name_or_path": "fresh", "model_patch": patch}
            lines.append(json.dumps(row) + "\n")
    target.write_text("".join(lines))


def _grade_all(predictions: Path) -> float:
    command = [*TOOL, "grade", predictions, "--tasks", TASKS, "--no-cache", "--json"]
    started = time.monotonic()
    done = subprocess.run(command, capture_output=True, check=True)
    seconds = time.monotonic() - started
    if {grade["status"] for grade in json.loads(done.stdout)["results"]} != {"resolved"}:
        sys.exit("grade did not resolve every task.")
    return seconds


def _swebench(python: str, rows: Path, predictions: Path, run_id: str) -> float:
    harness = [python, "-m", "swebench.harness.run_evaluation", "--dataset_name", rows]
    options = ["--predictions_path", predictions, "--max_workers", usable_cores()]
    seconds = timed(*harness, *options, "--run_id", run_id, cwd=rows.parent)
    [file] = rows.parent.rglob(f"fresh.{run_id}.json")
    report = json.loads(file.read_text())
    if report["resolved_instances"] != report["total_instances"]:
        sys.exit(f"swebench did not resolve every task: {report}")
    return seconds
