"""Result files that the release wrote open whole."""

import pytest

from support import cli, codes

from .stored import STORED, lost, printed, stored

RESULTS = STORED / "results"


def report(*names, status=0):
    files = [RESULTS / name for name in names]
    return printed("report", *files, "--format", "json", "--out", "-", status=status)


@pytest.mark.parametrize("name", ["verify.json", "controls.json", "every-code.json"])
def test_results_lose_no_key_or_value(name):
    assert lost(stored(f"results/{name}"), report(name)) == []


def test_an_incomplete_report_loses_nothing_and_exits_with_3():
    assert lost(stored("results/report.json"), report("report.json", status=3)) == []


def test_grades_and_a_shard_merge_as_they_did():
    today = report("shard-1.json", "grade.json", "grade-errors.json", status=3)
    assert lost(stored("results/report.json"), today) == []
    statuses = {grade["status"] for grade in today["results"]}
    assert statuses == {"resolved", "unresolved", "empty-patch", "patch-failed", "error"}
    assert codes(today["problems"]) == {"malformed", "unknown-id", "task-not-graded", "task-error"}


@pytest.mark.parametrize("form", ["markdown", "html", "junit"])
def test_all_files_together_make_a_whole_report(form):
    done = cli("report", *sorted(RESULTS.iterdir()), "--format", form, "--out", "-")
    assert done.returncode == 0, done.stderr
    for name in ("verify.json", "every-code.json"):
        for task in stored(f"results/{name}")["tasks"]:
            assert task["id"].removeprefix("acme__") in done.stdout  # Markdown escapes "_"
