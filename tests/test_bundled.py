"""The tasks that ship with the package, and the package as users install it."""

import json
import re
import runpy
import subprocess
import sys

import pytest

from support import ROOT, git
from swe_tasks.runners.wheels import PythonPlatform
from swe_tasks.task.discover import find_tasks
from swe_tasks.task.folder import Task

BUNDLED = [Task(folder) for folder in find_tasks([ROOT / "tasks"])]
FOUNDING = ["73855", "73276", "74042", "78251", "73181"]


def test_every_task_has_current_evidence_and_pins_for_each_python():
    for task in BUNDLED:
        expected = "valid" if task.manifest.device == "cpu" else "needs-hardware"
        assert task.current_evidence.verdict == expected, task.id
        for python in ("3.11.2", "3.12.1", "3.13.0"):
            for resolution in task.lock.resolutions:
                wheels = PythonPlatform(python, "x86_64", "2.36").choose(resolution.pins, "")
                assert {"paddlepaddle", "numpy", "pytest"} <= {wheel.name for wheel in wheels}


@pytest.mark.paddle
@pytest.mark.parametrize("number", FOUNDING)
def test_a_founding_task_gives_its_recorded_verdict(verify, runner, number):
    task = Task(ROOT / f"tasks/PaddlePaddle__Paddle-{number}")
    result, recorded = verify(task.folder, controls=runner == "local"), task.current_evidence
    assert (result.verdict, result.reasons, result.not_exercised) == (recorded.verdict, [], [])
    assert (result.fail_to_pass, result.pass_to_pass) == (
        recorded.fail_to_pass,
        recorded.pass_to_pass,
    )
    if number == "73855":
        failure = result.failures[result.fail_to_pass[0]]["base"]
        assert failure.endswith("Any dimension of input and label cannot be equal to 0.")
    if number == "78251":
        outcomes = {outcome for test in result.fail_to_pass for outcome in result.tests[test].base}
        assert outcomes == {"crashed", "failed"}


@pytest.mark.paddle
@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_verifies_a_bundled_task(tmp_path, source):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    uv = [sys.executable, "-m", "uv"]
    if source == "wheel":
        run(*uv, "build", "--wheel", "--out-dir", "dist", ROOT)
        [package] = (tmp_path / "dist").glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}@{git(ROOT, 'rev-parse', 'HEAD').decode().strip()}"
    run(*uv, "venv", "--python", sys.executable, "env")
    run(*uv, "pip", "install", "--python", "env", package)
    said = run(tmp_path / "env/bin/swe-tasks", "verify", "73855", "--runner", "local", "--json")
    assert json.loads(said)["tasks"][0]["verdict"] == "valid"


def test_the_datasets_table_is_current():
    script = runpy.run_path(str(ROOT / "scripts/dataset_table.py"))
    assert script["page"]() == script["PAGE"].read_text(), "run scripts/dataset_table.py"


@pytest.mark.parametrize("task", BUNDLED, ids=lambda task: task.id)
def test_a_task_has_all_that_the_datasets_page_promises(task):
    manifest = task.manifest
    assert task.has("instruction.brief.md")
    assert manifest.source.upstream
    assert not task.current_evidence.warns("untested-hunk")
    if manifest.device != "cpu":
        return
    assert (manifest.source.upstream == "agrees") == bool(manifest.runtime.fixed_release)
    assert "test/legacy_test/operator_routes.py" in task.test_patch.paths
    assert task.other_fixes("solution/wrong")
    if manifest.runtime.build == "graft":
        assert any(task.folder.glob("solution/*/python-workaround.patch"))
    assert bool(task.base) == (task.current_evidence.fidelity == "reconstructed")
    for file in task.base.values():
        assert not re.search(rb"(?i)reconstruct|upstream|wheel|paddlepaddle \d", file.data)
