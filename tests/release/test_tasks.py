"""Task folders that the release recorded are still current, and still usable."""

import json

import pytest

from support import OLD, cli

from .stored import VARYING, lost, printed, stored

LOCAL = ("--runner", "local")


def recorded(work):
    rows = printed("list", "tasks", "--json", cwd=work)["tasks"]
    return [row["recorded"] for row in rows]


def edit_evidence(task, **changes):
    file = task / "verified.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def without_timings(document):
    """Which steps a run times is no part of the format."""
    for task in document["tasks"]:
        task["timings"] = {}
    return document


def test_every_digest_holds_and_every_manifest_opens(work):
    released = stored("outputs/list.json")
    states = [row["recorded"] for row in released["tasks"]]
    assert states == ["valid", "valid", "valid", "invalid", "valid", "invalid", "none", "none"]
    assert lost(released, printed("list", "tasks", "unrunnable", "--json", cwd=work)) == []


def test_a_changed_task_is_stale(work):
    (work / "tasks/acme__stats-1/base/bin/mean").chmod(0o644)
    (work / "tasks/acme__stats-2/tests/test.sh").write_text("pytest\n")
    (work / "tasks/acme__stats-3/base.lock").unlink()
    (work / "tasks/acme__stats-4/README.md").unlink()
    assert recorded(work) == ["stale", "stale", "stale", "invalid", "valid"]


def test_evidence_opens_with_every_verdict_and_code(work):
    results = stored("results/every-code.json")["tasks"]
    del results[1]  # its codes are never recorded
    for task, result in zip(sorted((work / "tasks").iterdir()), results, strict=True):
        edit_evidence(task, **{key: result[key] for key in ("verdict", "reasons", "warnings")})
    assert recorded(work) == [result["verdict"] for result in results]


def test_lint_finds_the_same_and_no_new_error(work):
    tasks = [f"tasks/acme__stats-{number}" for number in (1, 2, 3, 4)]
    today = printed("lint", *tasks, "unrunnable/acme__stats-6", "--json", cwd=work, status=1)
    assert lost(stored("outputs/lint.json"), today, VARYING) == []
    for task in today["tasks"][:3]:
        assert "error" not in [finding["severity"] for finding in task["findings"]]


@pytest.mark.sandbox
def test_verify_agrees_with_the_evidence_and_the_results(work):
    today = printed(
        "verify", "tasks", "--check", "--strength", "--json", *LOCAL, cwd=work, status=1
    )
    assert [task["drift"] for task in today["tasks"]] == [[]] * 5
    assert lost(without_timings(stored("results/verify.json")), today, VARYING) == []


@pytest.mark.sandbox
def test_a_shard_has_the_same_tasks(work):
    tasks = ("tasks/acme__stats-2", "tasks/acme__stats-3")
    today = printed("verify", *tasks, "--shard", "1/2", "--json", *LOCAL, cwd=work)
    assert lost(without_timings(stored("results/shard-1.json")), today, VARYING) == []


@pytest.mark.sandbox
def test_recording_again_keeps_the_lock_the_digest_and_the_authors_words(work):
    name = "tasks/acme__stats-1"
    lock = (work / name / "base.lock").read_bytes()
    done = cli("verify", name, "--record", *LOCAL, cwd=work)
    assert done.returncode == 0, done.stdout
    assert (work / name / "base.lock").read_bytes() == lock
    evidence = json.loads((work / name / "verified.json").read_text())
    assert lost(stored(f"{name}/verified.json"), evidence, VARYING) == []
    readme = (work / name / "README.md").read_text()
    assert readme.startswith("An author's own words")
    assert readme.count("<!-- swe-tasks: begin") == 1


@pytest.mark.sandbox
def test_predictions_get_the_same_grades_and_scores(work):
    today = printed("grade", "predictions.jsonl", "--tasks", "tasks", "--json", *LOCAL, cwd=work)
    assert lost(stored("results/grade.json"), today, VARYING) == []


@pytest.mark.sandbox
def test_grading_takes_its_tests_from_the_stored_evidence(work):
    task, absent = work / "tasks/acme__stats-1", "tests/test_stats.py::test_absent"
    edit_evidence(task, pass_to_pass=[OLD, absent])
    (grade,) = printed("grade", "gold", "--tasks", task, "--json", *LOCAL, status=3)["results"]
    assert grade["status"] == "error"
    assert f"{absent}: missing" in grade["reasons"][0]["message"]
