"""Each fault that `lint` names, and the sound forms that it must leave alone."""

import json
import shutil

import pytest

from support import BUGGY, FIXED, MANIFEST, ROOT, TEST_FILE, TESTS, cli, diff, git, write_files
from swe_tasks.task.folder import DRAFT_MARK, Task
from swe_tasks.task.lint import lint_tasks
from swe_tasks.task.lint.findings import Code

SOLUTION = diff({"stats.py": BUGGY}, {"stats.py": FIXED})
HEADER = "import ast, inspect, unittest\nfrom pathlib import Path\nimport pytest\nimport stats\n"
ON_A_WHEEL = '[snapshot]\nwheel = "stats==1.0"\n'


def lint(*folders):
    return list(lint_tasks(folders))[-1][1]


def found(*folders):
    return [f"{finding.severity} {finding.code}" for finding in lint(*folders)]


@pytest.mark.slow
def test_the_command_names_file_and_line_and_goes_on(make_task):
    bad = make_task(solution=SOLUTION.replace(b"+1,4", b"+1,9"))
    good = make_task()
    done = cli("lint", bad.parent, "--json")
    first, second = json.loads(done.stdout)["tasks"]
    [finding] = first["findings"]
    assert (done.returncode, second) == (1, {"id": good.name, "findings": []})
    assert (finding["code"], finding["line"]) == ("malformed-patch", 5)
    assert (
        f"{bad.name}/solution/code.patch:5: error malformed-patch: the" in cli("lint", bad).stdout
    )


@pytest.mark.parametrize(
    "more",
    [f"@a{'.a' * 600}\ndef helper(): pass\n", f"def test_it():\n    assert 0x{'f' * 5000}\n"],
    ids=["deep", "long number"],
)
def test_code_that_is_too_much_to_read_counts_in_the_tests_favour(make_task, more):
    assert found(make_task(more, base={TEST_FILE: "def test_it():\n    assert stats\n"})) == []


def test_a_warning_alone_is_status_0(make_task):
    done = cli("lint", make_task("def test_idle():\n    stats.mean([1])\n"))
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "1 task: 0 errors, 1 warning")


def test_what_git_would_not_commit_is_left_out_or_named(make_task, tmp_path):
    task = make_task()
    digest = Task(task).digest
    git(tmp_path, "init")
    write_files(task / "base", {".pytest_cache/.gitignore": "*\n", "a/.DS_Store": "\0"})
    assert (Task(task).digest, found(task)) == (digest, [])

    write_files(tmp_path, {".gitignore": "*.log\n", task / "base/run.log": ""})
    assert [(f.code, f.file) for f in lint(task)] == [("ignored-by-git", "base/run.log")]
    write_files(task, {"base/second.log": ""})
    [finding] = lint(task)
    assert finding.message.startswith("git ignores it and 1 more file of the task, so")
    write_files(tmp_path, {".gitignore": "tasks/\n"})
    assert found(task) == []


def test_the_docs_list_every_code():
    page = (ROOT / "docs/reference/lint.md").read_text()
    assert [code for code in Code.__args__ if f"| `{code}` |" not in page] == []


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"task.toml": None}, "bad-task"),
        ({"task.toml": MANIFEST + "titel = 1\n"}, "bad-task"),
        ({"instruction.md": None}, "bad-task"),
        ({"instruction.md": b"\xff\xfe"}, "bad-task"),
        ({"solution/code.patch": None}, "bad-task"),
        ({"verified.json": "{"}, "bad-task"),
        ({"base.lock": "[]"}, "bad-task"),
        ({"task.toml": MANIFEST + '[snapshot]\nneeds_source = "Find it."\n'}, "needs-source"),
        ({"solution/code.patch": "Return 0.\n"}, "malformed-patch"),
        ({"solution/code.patch": "\n"}, "empty-patch"),
        ({"tests/test.patch": ""}, "empty-patch"),
        ({"base/stats.py": FIXED}, "patch-does-not-apply"),
        ({"base/stats.py": None}, "patch-does-not-apply"),
        ({f"base/{TEST_FILE}": "pass\n"}, "patch-does-not-apply"),
        ({"tests/test.patch": diff({}, {"data.csv": "1\n"})}, "no-test"),
        ({"instruction.md": f"Fix mean.\n{DRAFT_MARK}\n"}, "draft-instruction"),
        ({"instruction.md": " \n"}, "draft-instruction"),
    ],
)
def test_one_fault_is_one_error(make_task, files, code):
    assert found(make_task(files=files)) == [f"error {code}"]


def test_a_part_that_cannot_be_read_does_not_hide_the_others_faults(make_task):
    files = {"task.toml": None, "solution/code.patch": "Return 0.\n", "instruction.md": " \n"}
    assert found(make_task(files=files)) == [
        "error bad-task",
        "error malformed-patch",
        "error draft-instruction",
    ]


def test_files_as_people_save_them(make_task):
    task = make_task(files={"tests/test.sh": "python -m pytest\n"})
    for name in ("task.toml", "instruction.md", "solution/code.patch", "tests/test.patch"):
        data = (task / name).read_bytes().replace(b"\n", b"\r\n").rstrip()
        (task / name).write_bytes(b"\xef\xbb\xbf" + data)
    assert found(task) == []


def test_a_file_that_only_the_origin_has_is_not_missed(make_task):
    assert found(make_task(toml=ON_A_WHEEL, files={"base/stats.py": None})) == []


@pytest.mark.parametrize("path", ["tests/test_other.py", "conftest.py", TEST_FILE])
def test_a_solution_that_edits_tests(make_task, path):
    [finding] = lint(make_task(solution={"stats.py": FIXED, path: "pass\n"}))
    assert (finding.code, finding.severity) == ("solution-edits-tests", "error")
    assert path in finding.message


def test_a_script_without_python(make_task):
    assert found(make_task(files={"tests/test.sh": "# no pytest\nctest\n"})) == ["warning no-test"]


WEAK = {
    "def test_it():\n    stats.mean([])": "no-assertion",
    "def test_it():\n    pass": "no-assertion",
    "def test_it():\n    stats.mean([])\n    assert True": "no-assertion",
    "def test_it():\n    assert (stats.mean([]) == 0, 'why')": "no-assertion",
    "def call():\n    stats.mean([])\ndef test_it():\n    call()": "no-assertion",
    "class T(unittest.TestCase):\n    def test_it(self):\n        self.assertTrue(True)": (
        "no-assertion"
    ),
    "def test_it():\n    assert 'if not' in inspect.getsource(stats.mean)": "source-text-test",
    "def test_it():\n    assert 'if not' in open(stats.__file__).read()": "source-text-test",
    "TEXT = Path('stats.py').read_text()\ndef test_it():\n    assert ast.parse(TEXT).body": (
        "source-text-test"
    ),
    "@pytest.fixture\ndef text():\n    return Path('a.cc').read_text()\n"
    "def test_it(text):\n    assert 'numel' in text": "source-text-test",
    "class T(unittest.TestCase):\n    def setUp(self):\n        self.text = open('a.cc').read()\n"
    "    def test_it(self):\n        assert 'numel' in self.text": "source-text-test",
}


@pytest.mark.parametrize("test", WEAK)
def test_a_weak_test_is_an_error_when_it_stands_alone(make_task, test):
    assert found(make_task(tests={TEST_FILE: f"{HEADER}{test}\n"})) == [f"error {WEAK[test]}"]
    beside = f"{HEADER}{test}\ndef test_sound():\n    assert stats.mean([1]) == 1\n"
    assert found(make_task(tests={TEST_FILE: beside})) == [f"warning {WEAK[test]}"]


@pytest.mark.parametrize(
    "test",
    [
        "def test_it():\n    with pytest.raises(TypeError):\n        stats.mean(1)",
        "import numpy as np\ndef test_it():\n    np.testing.assert_allclose(stats.mean([]), 0)",
        "def same(a):\n    assert a == 0\ndef test_it():\n    same(stats.mean([]))",
        "from tests.helpers import same\ndef test_it():\n    same(stats.mean([]))",
        "from base import Case\nclass T(Case):\n    def test_it(self):\n        self.run_op()",
        "def test_it():\n    if stats.mean([]):\n        raise RuntimeError",
        "def test_it():\n    assert Path('out.txt').read_text() == '0'",
        "def test_it():\n    names = {}\n    exec(Path('stats.py').read_text(), names)\n"
        "    assert names['mean']([]) == 0",
        "@pytest.fixture\ndef test_values():\n    return []",
    ],
)
def test_a_sound_test(make_task, test):
    assert found(make_task(tests={TEST_FILE: f"{HEADER}{test}\n"})) == []


@pytest.mark.parametrize("at_hand", [True, False])
def test_only_the_tests_that_the_patch_touches_are_judged(make_task, at_hand):
    old = f"{HEADER}class TestMean:\n    def test_legacy(self):\n        stats.mean([1])\n"
    task = make_task(
        base={TEST_FILE: old},
        tests={TEST_FILE: f"{old}\n    def test_idle(self):\n        stats.mean([])\n"},
        toml=ON_A_WHEEL,
        files={} if at_hand else {f"base/{TEST_FILE}": None},
    )
    [finding] = lint(task)
    assert finding.code == "no-assertion"
    assert "test_idle" in finding.message


def test_a_test_file_that_cannot_be_parsed(make_task):
    assert found(make_task("def test_broken(:\n")) == ["warning test-syntax"]
    assert found(make_task(tests={TEST_FILE: TESTS, "tests/data/bad.py": "def (\n"})) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See https://github.com/acme/stats/pull/12.", ["error instruction-leaks-pr"]),
        ("参考#12的实现", ["error instruction-leaks-pr"]),
        ("As in PR 12.", ["error instruction-leaks-pr"]),
        ("https://github.com/acme/stats/commit/0a23433e", ["error instruction-leaks-pr"]),
        ("Broken by https://github.com/acme/stats/pull/7.", ["warning instruction-leaks-pr"]),
        ("mean([12]) is 12, as #123 says.", []),
        ("Add `if  not values:` at the top.", ["error instruction-leaks-fix"]),
        (f"```diff\n{SOLUTION.decode()}```", ["error instruction-leaks-fix"]),
        ("It raises in `return sum(values) / len(values)`, and should return 0.", []),
    ],
)
def test_leaks(make_task, text, expected):
    files = {"instruction.md": f"# mean\n{text}\n"}
    assert found(make_task(toml="[source]\npr = 12\n", files=files)) == expected


def test_stale_evidence(make_task, verify):
    task = make_task()
    assert verify(task, record=True, repeat=1).verdict == "valid"
    write_files(task, {"README.md": "Other words.\n"})
    assert found(task) == []
    write_files(task, {"instruction.md": "Other words.\n"})
    assert found(task) == ["error stale-evidence"]


def test_duplicates(make_task, tmp_path):
    first = make_task(toml="[source]\npr = 12\n")
    same_fix = make_task(solution=diff({"stats.py": BUGGY}, {"stats.py": FIXED}, "-U1"))
    other = {"stats.py": FIXED.replace("0", "0.0")}
    same_pr = make_task(toml="[source]\npr = 12\n", solution=other)
    for task in (same_fix, same_pr):
        [finding] = lint(first, task)
        assert (finding.code, finding.severity) == ("duplicate", "warning")
        assert first.name in finding.message
    assert found(first, make_task(solution=other)) == []
    assert found(first, shutil.copytree(first, tmp_path / first.name)) == ["error duplicate"]
