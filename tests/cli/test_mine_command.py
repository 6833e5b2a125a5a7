"""`swe-tasks mine`, on a history with every kind of commit."""

import json
import signal
import subprocess

import pytest

from support import FIXED, TEST_FILE, cli, codes, command
from support.clones import FIX, Clone, contents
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
