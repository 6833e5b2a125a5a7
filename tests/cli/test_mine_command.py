"""`swe-tasks mine`, on a history with every kind of commit."""

import json
import signal
import subprocess

import pytest

from support import FIXED, TEST_FILE, cli, codes, command
from support.clones import FIX, NEW_TEST, OLD_TESTS, Clone, contents
from swe_tasks.task.folder import Task


@pytest.fixture
def clone(tmp_path):
    clone = Clone(tmp_path / f"stats{tmp_path.stat().st_ino}")
    clone.fix("Fix the mean (#1)")
    clone.commit("Explain", {"README.md": "", "tests/README.md": ""})
    clone.commit("Refactor (#2)", {"stats.py": FIXED + "#\n", TEST_FILE: FIX[TEST_FILE] + "#\n"})
    clone.commit("Tidy \x1b[2J", {"stats.py": FIXED})
    test = "def test_two():\n    import more\n    assert more.TWO == 2\n"
    clone.commit("Add more (#3)", {"more.py": "TWO = 2\n", TEST_FILE: FIX[TEST_FILE] + test})
    return clone


def arguments(clone, *more):
    return ["mine", clone, "--into", clone.folder.parent / "tasks", "--runner=local", *more]


def mine(clone, *more):
    done = cli(*arguments(clone, "--json", *more))
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stderr
    return json.loads(done.stdout)["commits"]


@pytest.mark.sandbox
def test_valid_tasks_are_kept_and_an_interrupted_run_resumes(clone, tmp_path):
    with subprocess.Popen(
        command(*arguments(clone, "--limit=2", "--jobs=1")), stderr=subprocess.PIPE, text=True
    ) as first:
        next(line for line in first.stderr if line.endswith(": kept\n"))
        first.send_signal(signal.SIGTERM)
        assert "Traceback" not in first.stderr.read()
    before = contents(tmp_path / "tasks")

    commits = mine(clone)
    assert [(c["status"], *codes(c["reasons"])) for c in commits] == [
        ("kept",),
        ("dropped", "no-tests"),
        ("dropped", "no-fail-to-pass"),
        ("dropped", "no-code"),
        ("kept",),
        ("dropped", "no-parent"),
    ]
    assert before.items() <= contents(tmp_path / "tasks").items()
    tasks = [Task(folder) for folder in sorted((tmp_path / "tasks").iterdir())]
    assert [(t.manifest.source.pr, t.current_evidence.verdict) for t in tasks] == [
        (1, "valid"),
        (3, "valid"),
    ]
    assert all(commit["resumed"] for commit in mine(clone) if commit["id"])


@pytest.mark.sandbox
def test_the_limit_keeps_the_newest(clone, tmp_path):
    assert [commit["title"] for commit in mine(clone, "--limit=1", "--jobs=2")] == ["Add more"]
    assert len(list((tmp_path / "tasks").iterdir())) == 1


@pytest.mark.parametrize(
    ("filters", "titles"),
    [
        (["--grep", "^EXPLAIN|start", "--since", "2001/1/2"], ["Explain", "Start"]),
        (["--path", "README.md", "--path", "absent"], ["Explain"]),
        (["--rev", "HEAD~5"], ["Start"]),
        (["--until", "2001-01-02"], []),
    ],
)
def test_filters(clone, filters, titles):
    assert [commit["title"] for commit in mine(clone, *filters)] == titles


@pytest.mark.parametrize("wrong", ["--since=01/02/2024", "--grep=(", "--rev=absent", "--path=../x"])
@pytest.mark.slow
def test_a_wrong_filter_is_named(clone, wrong):
    done = cli(*arguments(clone, wrong))
    assert (done.returncode, wrong.partition("=")[2] in done.stderr) == (2, True)


@pytest.mark.sandbox
def test_a_fix_may_be_all_in_the_sources_data(tmp_path):
    source = "def mean(values):\n    return 2 if values else int(open('empty.txt').read())\n"
    clone = Clone(tmp_path / "stats", {"stats.py": source, "empty.txt": "1"})
    clone.fix(files={"stats.py": source, "empty.txt": "0"})
    assert [commit["status"] for commit in mine(clone, "--limit=1")] == ["kept"]


@pytest.mark.slow
def test_a_dry_run_lists_candidates_that_are_evenly_spread(tmp_path):
    clone = Clone(tmp_path / "stats")
    for number in range(1, 10):
        files = {"stats.py": f"{FIXED}# {number}\n"}
        if number != 6:
            files[TEST_FILE] = f"{FIX[TEST_FILE]}# {number}\n"
        clone.commit(f"Change (#{number})", files)
    done = cli(*arguments(clone, "--dry-run", "--candidates=3", "--name=acme/stats", "--json"))
    document = json.loads(done.stdout)
    assert [(commit["id"], commit["status"]) for commit in document["commits"]] == [
        (f"acme__stats-{number}", "candidate") for number in (9, 5, 3)
    ]
    assert "3 candidates among 3 commits. Nothing was run." in done.stderr
    assert not (tmp_path / "tasks").exists()


@pytest.mark.sandbox
def test_the_yield_tells_a_missing_environment_from_other_causes(tmp_path):
    clone = Clone(tmp_path / f"stats{tmp_path.stat().st_ino}", FIX)
    clone.commit("Refactor", {"stats.py": FIXED + "#\n", TEST_FILE: FIX[TEST_FILE] + "#\n"})
    needs_server = "raise OSError('no database here')\n" + FIX[TEST_FILE]
    clone.commit("Connect", {"stats.py": FIXED, TEST_FILE: needs_server})
    assert json.loads(cli(*arguments(clone, "--json")).stdout)["summary"] == {
        "commits": 3,
        "candidates": 2,
        "kept": 0,
        "causes": {"no-environment": 1, "no-fail-to-pass": 1},
        "other_commits": {"no-parent": 1},
    }


# Each repeat has its number as its hash seed.
SHAKY = "\ndef test_shaky():\n    import os\n    assert os.environ['PYTHONHASHSEED'] != '2'{}\n"


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("excuse", "status"),
    [("", "kept"), (" or 'if not' not in open(stats.__file__).read()", "dropped")],
    ids=["flaky before", "made flaky by the fix"],
)
def test_only_a_test_that_was_unstable_before_is_left_out(tmp_path, excuse, status):
    tests = OLD_TESTS + SHAKY.format(excuse)
    clone = Clone(tmp_path / f"stats{tmp_path.stat().st_ino}", {TEST_FILE: tests})
    clone.git("tag", "v1.10.2")
    clone.fix(files={TEST_FILE: tests + NEW_TEST})
    fix, _ = mine(clone, "--ignore-unstable=1")
    assert fix["status"] == status
    if status == "dropped":
        assert fix["cause"] == "flaky-test"
        return
    manifest = Task(tmp_path / "tasks" / fix["id"]).manifest
    assert manifest.tests.ignored_because == {
        f"{TEST_FILE}::test_shaky": "It is flaky before the change too: it passed 1 of 2 runs."
    }
    day = clone.git("log", "-1", "--format=%cs")
    assert (str(manifest.source.created_at), manifest.source.version) == (day, "1.10")
