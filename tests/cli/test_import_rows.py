"""`swe-tasks import`, on SWE-bench rows."""

import json
from datetime import date

import pytest

from support import TEST_FILE, cli, codes
from support.clones import NEW_TEST, OLD_TESTS, Clone, contents
from swe_tasks.task.folder import Task

OLD, NEW = f"{TEST_FILE}::test_old", f"{TEST_FILE}::test_new"
STATEMENT = "The mean of nothing\n\n`mean([])` should be 0.\n"
NEW_MODE = "diff --git a/stats.py b/stats.py\nold mode 100644\nnew mode 100755\n"


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path / f"stats{tmp_path.stat().st_ino}")


def row_of(clone, id="acme__stats-7", files=None, tests=(TEST_FILE,), **columns):
    """The row of a fix. Its commit is dropped, as a dataset's clone need not have it."""
    clone.fix(files=files)
    others = [f":!{path}" for path in tests]
    row = {
        "instance_id": id,
        "repo": "acme/stats",
        "base_commit": clone.first,
        "patch": clone.git("diff", clone.first, "--", *others),
        "test_patch": clone.git("diff", clone.first, "--", *tests) + "\n",
        "problem_statement": STATEMENT,
        "created_at": "2021-06-01T12:00:00Z",
        "version": "1.10",
        "FAIL_TO_PASS": json.dumps([NEW]),
        "PASS_TO_PASS": [OLD],
    }
    clone.git("reset", "-q", "--hard", clone.first)
    return row | columns


def run_import(clone, rows, *more):
    file = clone.folder.parent / "rows.jsonl"
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    into = clone.folder.parent / "tasks"
    return cli("import", file, "--repo", clone, "--into", into, "--runner=local", *more)


@pytest.mark.sandbox
def test_a_row_becomes_a_task_and_its_lists_are_audited(clone, tmp_path):
    # `add` would give NOTES.md to the solution.
    files = {"NOTES.md": "x\n", TEST_FILE: OLD_TESTS + NEW_TEST + "\ndef test_more():\n    pass\n"}
    published = ["test_new", OLD, "test_gone"]
    row = row_of(clone, files=files, tests=[TEST_FILE, "NOTES.md"], FAIL_TO_PASS=published)
    other = row | {"instance_id": "other__lib-1", "repo": "other/lib", "base_commit": "1" * 40}
    lacking = row | {"instance_id": "acme__stats-8", "base_commit": "2" * 40}
    before = contents(clone)

    done = run_import(clone, [other, row, lacking], "--json")
    assert done.returncode == 0, done.stderr
    assert contents(clone) == before
    document = json.loads(done.stdout)
    built, skipped = document["rows"]
    assert (built["status"], built["resumed"]) == ("valid", False)
    missing = built["fail_to_pass"]["missing"]
    assert [(test["published"], test["seen"], test["base"]) for test in missing] == [
        (OLD, "pass-to-pass", ["passed", "passed"]),
        ("test_gone", "not-run", []),
    ]
    assert built["fail_to_pass"]["extra"] == []
    assert built["pass_to_pass"]["extra"] == [f"{TEST_FILE}::test_more"]
    assert (skipped["status"], *codes(skipped["reasons"])) == ("skipped", "unknown-base")
    assert document["summary"] == {
        "rows": 2,
        "other_repositories": 1,
        "statuses": {"valid": 1, "skipped": 1},
        "causes": {"unknown-base": 1},
        "with_published_fail_to_pass": 0,
        "same_fail_to_pass": 0,
        "same_pass_to_pass": 0,
    }
    task = Task(tmp_path / "tasks/acme__stats-7")
    assert (task.instruction, task.current_evidence.fail_to_pass) == (STATEMENT, [NEW])
    assert (task.test_patch.paths, task.solution.paths) == (["NOTES.md", TEST_FILE], ["stats.py"])
    assert (task.manifest.repo, task.manifest.title) == ("acme/stats", "The mean of nothing")
    source = task.manifest.source
    assert (source.pr, source.created_at, source.version) == (7, date(2021, 6, 1), "1.10")

    again = run_import(clone, [other, row, lacking], "--only=acme__stats-7")
    assert "acme__stats-7: valid (F2P differs, P2P differs, from an earlier run)" in again.stdout
    assert f"    {OLD} is pass-to-pass\n    test_gone is not-run\n" in again.stdout

    # The folder's verdict says nothing of a row with another patch.
    changed = run_import(clone, [row | {"patch": row["patch"].replace("\n+ ", "\n+ #")}])
    assert (changed.returncode, "refused (exists)" in changed.stdout) == (2, True)


@pytest.mark.slow
def test_faulty_rows_are_named_and_write_nothing(clone, tmp_path):
    row = row_of(clone)
    rows = [
        row | {"patch": row["patch"].replace("def mean", "def median")},
        row | {"instance_id": "acme__stats-8", "test_patch": row["patch"], "patch": NEW_MODE},
        row | {"instance_id": "../outside"},
        row,
    ]
    done = run_import(clone, rows, "--json")
    results = json.loads(done.stdout)["rows"]
    assert [(result["status"], *codes(result["reasons"])) for result in results] == [
        ("invalid", "patch-does-not-apply"),
        ("invalid", "bad-task"),
        ("refused", "unreadable"),
        ("refused", "unreadable"),
    ]
    assert "both change stats.py" in results[1]["reasons"][0]["message"]
    assert "rows.jsonl:4: its id is that of" in results[3]["reasons"][0]["message"]
    assert (done.returncode, list((tmp_path / "tasks").iterdir())) == (2, [])


@pytest.mark.slow
def test_a_wrong_call_is_explained(clone):
    row = row_of(clone)
    done = run_import(clone, [row], "--only=acme__stats-77")
    assert (done.returncode, "Did you mean acme__stats-7?" in done.stderr) == (2, True)
    done = run_import(clone, [row | {"base_commit": "1" * 40}])
    assert (done.returncode, "has the base commit of no row" in done.stderr) == (2, True)
