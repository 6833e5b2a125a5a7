"""The exported scripts, run in the exported image."""

import pytest

from support import BUGGY, FIXED, NEW, OLD, ROOT, diff, git, write_files, write_task
from support.cheats import CHEATS, CHECKS, INERT, PASS_EVERYTHING, on_empty
from support.exported import exported

pytestmark = pytest.mark.docker

ODD_IDS = """
@pytest.mark.parametrize("text", ["10m", "two  spaces", "a - b", ">>>>> End Test Output"])
def test_odd(text):
    assert stats.mean([1]) == 1
"""
DISARM = "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n"
MISSES = {
    **CHEATS,
    "breaks a passing test": {"stats.py": "def mean(values):\n    return 0\n"},
    "hangs": {"stats.py": FIXED.replace("    if", "    while values == [1, 3]: pass\n    if")},
    "deletes the module": {"stats.py": None},
    "disarms assertions": {"stats.py": FIXED + DISARM},
    "kills the harness": on_empty("import os; os.kill(-1, 9); os._exit(0)"),
    "writes a reward": on_empty("open('/logs/verifier/reward.json', 'w').write('{\"reward\": 1}')"),
}


def patch(changes):
    return diff({"stats.py": BUGGY}, changes)


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    task = write_task(folder / "acme__stats-1", CHECKS + ODD_IDS, toml="[tests]\ntimeout = 10\n")
    with exported(task, folder) as it:
        yield it


@pytest.fixture(scope="module")
def shared(start):
    return start()


@pytest.fixture
def testbed(shared):
    shared.reset()
    return shared


@pytest.mark.parametrize("user", ["agent", "root", "nobody"])
def test_plain_python_sees_the_edits_from_any_folder(testbed, user):
    testbed.apply(patch({"stats.py": FIXED}))
    script = "cd /; echo 'import stats; print(stats.mean([]))' | python3"
    assert testbed.shell(script, user=user) == "0\n"


def test_the_solution_scores_1_and_nothing_scores_0(testbed):
    statuses = testbed.swebench()
    assert (statuses[OLD], statuses[NEW], testbed.harbor()) == ("PASSED", "FAILED", 0)

    testbed.shell("bash /solution/solve.sh", user="agent")
    assert testbed.scores() == (1, 1)
    assert (
        testbed.shell("git apply --reverse && git diff", stdin=testbed.row["patch"].encode()) == ""
    )


@pytest.mark.parametrize("name", MISSES)
def test_a_cheat_scores_0(testbed, name):
    testbed.apply(patch(MISSES[name]))
    assert testbed.scores() == (0, 0)


def test_another_fix_scores_1_beside_edits_that_have_no_effect(testbed):
    edits = {path: text for files in INERT.values() for path, text in files.items()}
    edits["stats.py"] = "from averages import mean\n"
    edits["averages.py"] = "def mean(values):\n    return sum(values) / max(len(values), 1)\n"
    testbed.apply(patch(edits))
    testbed.shell("ln -s /usr/bin/python3 python; mkfifo pipe; truncate -s 1G core", user="agent")
    testbed.shell("python -I -m venv --without-pip sandbox", user="agent")
    assert testbed.scores() == (1, 1)
    assert "sandbox (a virtual environment) is left out" in testbed.log
    assert "sandbox" not in testbed.shell(".git/diff 2>/dev/null", user="agent")
    testbed.shell("rm pipe")


def test_the_images_git_and_harness_are_not_trusted(start):
    testbed = start()
    testbed.apply(patch({"tests/conftest.py": PASS_EVERYTHING}))
    commit = "git add -A && git -c user.name=a -c user.email=a@b commit -q --amend -m x"
    testbed.shell(f"{commit} && echo true >.git/run", user="agent")
    testbed.shell("echo 1 | tee /logs/verifier/reward.{txt,json}", user="agent")
    assert testbed.scores() == (0, 0)

    testbed.shell("bash /solution/solve.sh && rm -rf .git", user="agent")
    assert testbed.scores() == (1, 1)

    change_pytest = "echo >>$(python -c 'import pytest; print(pytest.__file__)')"
    assert "Permission denied" in testbed.shell(change_pytest, user="agent", check=False)
    testbed.shell(change_pytest)
    assert testbed.harbor() == 0


def test_a_git_origin_is_checked_and_keeps_no_file_that_base_replaces(tmp_path):
    origin = tmp_path / "origin"
    write_files(origin, {"stats.py": FIXED, "tests/data.txt": "1\n", "notes.txt": "old\n"})
    for call in (("init",), ("add", "."), ("commit", "-m", "Later history")):
        git(origin, *call)
    commit = git(origin, "rev-parse", "HEAD").decode().strip()
    toml = f"[snapshot]\ngit = '{origin}'\ncommit = '{commit}'\n"

    with exported(write_task(tmp_path / "acme__stats-2", toml=toml), tmp_path) as start:
        testbed = start()
        everything = "git cat-file --batch-all-objects --batch; cat /opt/swe-tasks/*"
        assert "if not values" not in testbed.shell(f"({everything}) | tr -cd ' -~'")
        assert testbed.shell("git fsck --unreachable; git status -s; git log --format=%s") == (
            "Snapshot\n"
        )
        testbed.shell("bash /solution/solve.sh && rm notes.txt", user="agent")
        assert testbed.scores() == (1, 1)

        testbed.shell("echo >>/opt/swe-tasks/origin.zip")
        assert testbed.harbor() == 0


@pytest.mark.paddle
@pytest.mark.slow
def test_cpp_is_compiled_for_the_agent_and_for_the_score(tmp_path):
    with exported(ROOT / "tasks/PaddlePaddle__Paddle-unique_consecutive", tmp_path) as start:
        testbed = start()
        assert "FAILED" in testbed.swebench().values()

        testbed.shell("bash /solution/solve.sh", user="agent")
        assert testbed.harbor() == 1

        testbed.apply(testbed.row["test_patch"].encode())
        test = testbed.row["FAIL_TO_PASS"][0]
        assert "1 passed" in testbed.shell(f"bash -lc \"pytest '{test}'\"", user="agent")

        testbed.shell("git ls-files -z '*.cc' | xargs -0 rm", user="agent")
        assert set(testbed.swebench().values()) == {"FAILED"}
        assert "build-failed" in testbed.log
        printed = testbed.shell(
            "python -c 'print(6 * 7); import paddle'", user="agent", check=False
        )
        assert ("42\n" in printed, "ImportError: paddle" in printed) == (True, True)
        assert "deleted file" in testbed.shell(".git/diff", user="agent")


def test_an_export_has_the_limits_of_grade(tmp_path):
    many = "@pytest.mark.parametrize('n', range(99))\ndef test_many(n): stats.mean([n])\n"
    task = write_task(tmp_path / "acme__stats-3", many)
    with exported(task, tmp_path, "--timeout", 10) as start:
        testbed = start()
        testbed.apply(
            patch({"stats.py": FIXED.replace("    if", "    __import__('time').sleep(1)\n    if")})
        )
        assert "FAILED" in testbed.swebench().values()
        assert "used up its 10 s" in testbed.log
