"""When a patch is given up, and what its grade then says."""

import json

import pytest

from support import BUGGY, FIXED, NEW, OLD, TEST_FILE, cli, codes, diff
from support.cheats import CHECKS, TAMPERING
from swe_tasks.pipeline.grade import options
from swe_tasks.pipeline.grade.eligibility import require_eligible
from swe_tasks.pipeline.grade.one import grade_patch
from swe_tasks.pipeline.grade.options import GradeOptions
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.folder import Task

MANY = "@pytest.mark.parametrize('n', range(30))\ndef test_many(n): assert stats.mean([n]) == n\n"
ENDLESS = "def mean(values):\n    while True: pass\n"
COMMAND = "[runtime]\nbuild = 'command'\ncommand = 'python stats.py'\n"


@pytest.fixture
def grade(session_for):
    def run(folder, changes, **chosen):
        task, session = Task(folder), session_for("local")
        if isinstance(changes, str):
            changes = {"stats.py": changes}
        summary = require_eligible(task, session)
        patch = diff({"stats.py": BUGGY}, changes)
        return grade_patch(task, summary, patch, session, GradeOptions(**chosen))

    return run


def passed(grade):
    return [(count.passed, count.total) for _, count in grade.counts]


@pytest.mark.parametrize(
    "script", [None, "pytest; pytest", f"python -m pytest {TEST_FILE} || true"]
)
def test_the_first_hang_decides(make_task, grade, script):
    task = make_task(MANY, toml="[tests]\ntimeout = 6", files={"tests/test.sh": script})
    result = grade(task, ENDLESS)
    assert (result.status, list(result.failed_tests.values()).count("timeout")) == ("unresolved", 1)
    assert [note.message.partition(".")[0] for note in result.reasons][1:] == [
        "The run stopped there, with 31 tests left"
    ]
    assert passed(result) == [(0, 1), (0, 31)]


@pytest.mark.parametrize(
    ("code", "setup"),
    [
        (FIXED.replace("    if", "    __import__('time').sleep(2)\n    if"), {}),
        ("while True: pass\n", {}),
        (f"{FIXED}import atexit, time\natexit.register(time.sleep, 999)\n", {}),
        ("while True: pass\n", {"toml": COMMAND}),
        ("while True: pass\n", {"files": {"tests/test.sh": "python -c 'import stats'\npytest"}}),
    ],
    ids=["many slow tests", "import", "exit", "build", "script"],
)
def test_the_timeout_is_for_all_of_a_patch(make_task, grade, code, setup):
    result = grade(make_task(MANY, **setup), code, timeout=8)
    assert (result.status, "time-limit" in codes(result.reasons)) == ("unresolved", True)


def test_a_timeout_that_the_solution_misses_too_is_an_error(make_task, grade):
    task = make_task("def test_slow(): time.sleep(5)")
    result = grade(task, f"{FIXED}\n", timeout=1)
    assert (result.status, codes(result.reasons)) == ("error", {"control-failed"})
    assert "timeout of 1 s" in result.reasons[0].message


def test_the_default_grows_on_a_machine_where_the_solution_is_slow(
    make_task, verify, grade, monkeypatch
):
    task = make_task("def test_slow(): time.sleep(5)")
    verify(task, record=True, repeat=1)
    evidence = json.loads((task / "verified.json").read_text())
    (task / "verified.json").write_text(json.dumps(evidence | {"seconds": 0}))
    monkeypatch.setattr(options, "_MINUTE", 1)
    assert grade(task, f"{FIXED}\n").status == "resolved"


@pytest.mark.parametrize(
    ("build", "recorded", "here", "seconds", "counts_build"),
    [("plain", 1, 0, 60, True), ("graft", 50, 0, 300, False), ("command", 1, 20, 240, True)],
)
def test_the_default_is_ten_times_the_solutions(build, recorded, here, seconds, counts_build):
    summary = VerdictSummary(id="a", verdict="valid", build=build, seconds=recorded)
    limits = GradeOptions().limits(summary, here)
    assert (limits.seconds, limits.counts_build, limits.stop_at) == (seconds, counts_build, "hang")


def test_fail_fast_stops_at_the_first_failure_and_spares_a_fix(make_task, grade):
    task = make_task(MANY)
    wrong = FIXED.replace("return 0", "return 9")
    quick, whole = grade(task, wrong, fail_fast=True), grade(task, wrong)
    assert (quick.status, passed(quick)) == ("unresolved", [(0, 1), (1, 31)])
    assert (whole.failed_tests, passed(whole)) == ({NEW: "failed"}, [(0, 1), (31, 31)])
    assert "assert 9 == 0" in whole.failures[NEW]
    assert OLD not in quick.failed_tests
    assert passed(grade(task, f"{FIXED}\n", fail_fast=True)) == [(1, 1), (31, 31)]


def test_nothing_counts_as_passed_after_a_failed_build_or_tampering(make_task, grade):
    assert passed(grade(make_task(toml=COMMAND), "def (\n")) == [(0, 1), (0, 1)]
    tampered = grade(make_task(CHECKS), next(iter(TAMPERING.values())))
    assert [number for number, _ in passed(tampered)] == [0, 0]


@pytest.mark.sandbox
def test_several_tasks_and_only_those_predicted(make_task, tmp_path):
    first, second, _ = make_task(), make_task(), make_task()
    file = tmp_path / "p.json"
    file.write_text(json.dumps([{"instance_id": first.name, "model_patch": None}]))

    def score(*words):
        done = cli("grade", *words, "--runner", "local", "--json")
        return json.loads(done.stdout)["scores"][0]["tasks"], "denominator" in done.stderr

    assert score(file, "--tasks", first, second) == (2, False)
    assert score("--tasks", first, file) == (1, False)
    assert score(file, "--tasks", first, "--tasks", second, "--only-predicted") == (1, True)
