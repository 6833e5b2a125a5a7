"""On generated suites, each test has the outcome that plain pytest or plain unittest gives it."""

import pytest

from support import write_files
from support.suites import plain_pytest, plain_unittest, pytest_suite, unittest_suite
from swe_tasks.harness.contract.report import SESSION
from swe_tasks.pipeline.execution.patch_run import run_patch
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.task.folder import Task

SEEDS = range(8)


@pytest.fixture
def our_outcomes(make_task, session_for):
    def run(files, script):
        task = Task(make_task(tests=files, files={"tests/test.sh": script}))
        prepared = PreparedTask(task, session_for("local"))
        [result] = run_patch(prepared, task.solution, ["fixed"], 1).runs("fixed")
        assert not result.uncollected
        assert not result.passed_canaries
        return [pair for pair in result.tests.items() if not pair[0].endswith(SESSION)]

    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_pytest_gives_the_same_outcomes_in_the_same_order(our_outcomes, tmp_path, seed):
    files = pytest_suite(seed)
    write_files(tmp_path / "plain", files)
    expected = plain_pytest(tmp_path / "plain")
    assert len(expected) >= 6
    assert our_outcomes(files, "pytest tests") == list(expected.items())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("target", ["discover", "tests/test_a.py"])
def test_unittest_gives_the_same_outcomes_in_the_same_order(our_outcomes, tmp_path, seed, target):
    files = unittest_suite(seed)
    write_files(tmp_path / "plain", files)
    expected = plain_unittest(tmp_path / "plain", target)
    assert len(expected) >= 2
    script = "python -m unittest discover" if target == "discover" else f"python {target}"
    assert our_outcomes(files, script) == list(expected.items())
