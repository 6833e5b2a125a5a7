"""A miss counts only where the task's own solution resolves the task."""

import json

import pytest

from support import BUGGY, FIXED, NEW, TEST_FILE, TESTS, cli, codes, diff
from support.cheats import on_empty
from swe_tasks.task.folder import Task

pytestmark = pytest.mark.sandbox

BASE = {"stats.py": BUGGY}
OTHER_FIX = {"stats.py": BUGGY.replace("len(values)", "max(len(values), 1)")}
WRONG_FIX = {"stats.py": FIXED.replace("return 0", "return 9")}


@pytest.fixture
def grade(tmp_path):
    """Grade each model's changes on the first task, with the real command."""

    def run(task, models, *flags, env=None):
        file = tmp_path / "predictions.jsonl"
        rows = [
            {
                "instance_id": task.name,
                "model_name_or_path": model,
                "model_patch": diff(BASE, changes).decode(),
            }
            for model, changes in models.items()
        ]
        file.write_text(json.dumps(rows))
        flags = flags or ("--runner", "local")
        done = cli("grade", file, "--tasks", task.parent, "--json", *flags, env=env)
        return done, json.loads(done.stdout)

    return run


def statuses(summary):
    return [result["status"] for result in summary["results"]]


def test_a_task_that_has_aged_gives_errors_and_no_score(make_task, verify, grade, tmp_path):
    year = tmp_path / "year"
    year.write_text("2030")
    task = make_task(f"def test_year(): assert open('{year}').read() == '2030' or not FIXED")
    verify(task, record=True)
    year.write_text("2031")
    models = {"lucky": OTHER_FIX, "wrong": WRONG_FIX, "silent": {}}

    done, summary = grade(task, models)
    assert (done.returncode, statuses(summary)) == (3, ["error"] * 3)
    for result in summary["results"]:
        assert codes(result["reasons"]) == {"control-failed"}
        assert "test_year: failed" in result["reasons"][0]["message"]
    assert [score["rate"] for score in summary["scores"]] == [None] * 3
    assert "0.0%" not in done.stderr

    year.write_text("2030")
    done, summary = grade(task, models)
    assert (done.returncode, statuses(summary)) == (0, ["resolved", "unresolved", "empty-patch"])


def test_the_control_runs_once_and_only_for_a_miss(make_task, verify, grade, tmp_path):
    runs = tmp_path / "runs"
    task = make_task(f"def test_counts(): open('{runs}', 'a').write(str(int(FIXED)))")
    verify(task, record=True)
    runs.write_text("")
    grade(task, {"right": OTHER_FIX})
    assert runs.read_text() == "0"
    grade(task, {"one": {"a.py": "1\n"}, "two": {"b.py": "2\n"}})
    assert sorted(runs.read_text()) == list("0001")


def test_a_set_without_a_valid_task_is_no_success(make_task, grade):
    done, summary = grade(make_task("def test_bad(): assert False"), {"m": OTHER_FIX})
    assert (done.returncode, summary["scores"][0]["rate"]) == (1, None)
    assert "no score" in done.stderr


def test_a_patch_that_fails_the_session_is_a_miss(make_task, grade):
    conftest = "import stats\ndef pytest_unconfigure(): assert not hasattr(stats, 'LEAK')\n"
    task = make_task(base={"conftest.py": conftest})
    _, summary = grade(task, {"m": {"stats.py": f"{FIXED}LEAK = 1\n"}})
    assert summary["results"][0]["failed_tests"] == {f"{TEST_FILE}::__session__": "failed"}
    assert statuses(summary) == ["unresolved"]


@pytest.mark.docker
def test_memory_is_the_models_fault_only_if_the_solution_needs_less(make_task, verify, grade):
    task = make_task("def test_big(): assert b'x' * (200 << 20)")
    verify(task, record=True)
    models = {"greedy": on_empty("return 0 * len(b'x' * (900 << 20))")}
    _, summary = grade(task, models, "--runner", "docker", env={"SWE_TASKS_MEMORY": "150m"})
    assert statuses(summary) == ["error"]
    _, summary = grade(task, models, "--runner", "docker", env={"SWE_TASKS_MEMORY": "500m"})
    [result] = summary["results"]
    assert (result["status"], codes(result["reasons"])) == ("unresolved", {"machine-limit"})
    assert NEW in result["reasons"][0]["message"]


def record_as_the_first_release(task, verify):
    """Leave evidence that was made with each class apart, and that doesn't say so."""
    manifest = (task / "task.toml").read_text()
    (task / "task.toml").write_text(f"{manifest}[tests]\nisolation = 'class'\n")
    assert verify(task, record=True).verdict == "valid"
    (task / "task.toml").write_text(manifest)
    evidence = json.loads((task / "verified.json").read_text()) | {"digest": Task(task).digest}
    del evidence["isolation"]
    (task / "verified.json").write_text(json.dumps(evidence))


SHARES_STATE = """
class TestA:
    def test_it(self):
        assert not hasattr(stats, "leak")
        stats.leak = 1
class TestB(TestA): pass
"""


def test_old_evidence_that_needs_class_isolation_is_graded_so(make_task, verify, grade, tmp_path):
    task = make_task(SHARES_STATE)
    record_as_the_first_release(task, verify)
    _, summary = grade(task, {"right": OTHER_FIX, "wrong": WRONG_FIX})
    assert statuses(summary) == ["resolved", "unresolved"]
    assert 'isolation = "class"' in summary["results"][0]["warnings"][0]["message"]

    done = cli(
        "export", task, "--format", "swebench", "--out", tmp_path / "rows", "--runner", "local"
    )
    assert (done.returncode, 'isolation = "class"' in done.stderr) == (0, True)


def test_other_old_evidence_is_graded_in_one_process(make_task, verify, grade):
    classes = "class TestA:\n    def test_it(self): assert stats.mean([4]) == 4\n"
    task = make_task(tests={TEST_FILE: TESTS + classes})
    record_as_the_first_release(task, verify)
    leaky = "S = []\ndef mean(v):\n    S.extend(v)\n    return sum(S) / len(S) if v else 0\n"
    _, summary = grade(task, {"leaky": {"stats.py": leaky}})
    assert (statuses(summary), summary["results"][0]["warnings"]) == (["unresolved"], [])
