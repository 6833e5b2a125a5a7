"""Tests that need what a model can't know, and instructions that say too much."""

import pytest

from support import BUGGY, FIXED, TEST_FILE, TESTS
from swe_tasks.task.lint import lint_tasks

HEADER = "import unittest\nfrom unittest import mock\nimport pytest\nimport stats\n"
OLD_CODE = f"""{BUGGY}
def scale(values, default=1):
    raise KeyError("no such unit")

class Summary:
    def __init__(self, values):
        self.values = values
"""
ON_A_WHEEL = '[snapshot]\nwheel = "stats==1.0"\n'


@pytest.fixture
def lint(make_task):
    """Lint a task with one test and this solution. Text is added to stats.py."""

    def run(test, code, instruction="It should work.", at_hand=True):
        files = {"instruction.md": instruction}
        if not at_hand:
            files |= {"base/stats.py": None, f"base/{TEST_FILE}": None}
        task = make_task(
            base={"stats.py": OLD_CODE, TEST_FILE: HEADER},
            tests={TEST_FILE: f"{HEADER}def test_it(self):\n    {test}\n    assert stats\n"},
            solution=code if isinstance(code, dict) else {"stats.py": OLD_CODE + code + "\n"},
            toml="" if at_hand else ON_A_WHEEL,
            files=files,
        )
        [(_, findings)] = lint_tasks([task])
        return findings

    return run


def replaced(old, new):
    return {"stats.py": OLD_CODE.replace(old, new)}


@pytest.mark.parametrize(
    ("test", "code", "name"),
    [
        ("from stats import _or_zero", "_or_zero = mean", "_or_zero"),
        ("stats.median([])", "def median(values): ...", "median"),
        ("stats.values", "values = []", "values"),
        ("import extra", {"extra.py": "x = 1\n"}, "extra"),
        ("stats.Summary([]).is_empty", "        self.is_empty = not values", "is_empty"),
        ("stats.Summary([]).spread()", "    def spread(self): ...", "spread"),
        ("stats.mean([], default=0)", replaced("mean(values", "mean(values, default=0"), "default"),
        ("stats.Summary([], lazy=1)", replaced("self, values", "self, values, lazy=0"), "lazy"),
        ("mock.patch('stats._fallback')", "def _fallback(): ...", "_fallback"),
        ("mock.patch('stats.time.sleep')", "import time", "time"),
        ("mock.patch.object(stats, 'LIMIT', 1)", "LIMIT = 2", "LIMIT"),
        ("getattr(stats, 'EmptyError')", "class EmptyError(Exception): ...", "EmptyError"),
        ("open('data/units.csv')", {"data/units.csv": "m\n"}, "units.csv"),
    ],
)
def test_a_new_name_must_be_stated(lint, test, code, name):
    [finding] = lint(test, code)
    assert (finding.severity, finding.code) == ("warning", "unstated-name")
    assert f"`{name}`" in finding.message
    assert lint(test, code, f"请添加{name}函数") == []


EMPTY = 'def check(n):\n    raise ValueError(f"needs at least one value, but got {n} of them")'


@pytest.mark.parametrize(
    "test",
    [
        "pytest.raises(ValueError, match='at least one value')",
        "pytest.raises(ValueError, match=r'^needs at least .* got \\d+')",
        "pytest.raises(ValueError, match='least')",
        "self.assertRaisesRegex(ValueError, 'one value')",
        "assert str(self.error) == 'needs at least one value, but got 0 of them'",
        "assert 'least' in str(self.error)",
        "expected = ['needs at least one value']",
    ],
)
def test_a_new_message_must_be_stated(lint, test):
    assert [(f.severity, f.code) for f in lint(test, EMPTY)] == [("warning", "unstated-message")]
    assert lint(test, EMPTY, 'Say "Needs at least one\nvalue, but got N of them".') == []


@pytest.mark.parametrize(
    ("test", "code"),
    [
        ("stats.mean([])", "def _unused(): ..."),
        ("stats.scale([], default=2)", "def median(values, default=0): ..."),
        ("stats.mean(values=[])", "def median(values): ..."),
        ("{}.items()", "    def items(self): ..."),
        ("self.total = 1; self.total", "        self.total = 0"),
        ("mock.Mock(spec=1).spec", "def make(spec): ..."),
        ("pytest.raises(KeyError, match='no such unit')", 'TEXT = "no such unit here"'),
        ("pytest.raises(ValueError, match='least one|work')", EMPTY),
        ("pytest.raises(TypeError, match='unsupported operand')", EMPTY),
        ("assert stats.mean([]), 'needs at least one value'", EMPTY),
        ("assert 'at least one' not in stats.__doc__", EMPTY),
        ("stats.mean('no values at all')", 'def check():\n    """For no values at all."""'),
    ],
)
def test_a_fair_test(lint, test, code):
    assert lint(test, code) == []


def test_files_that_are_not_at_hand_are_judged_by_their_hunks(lint):
    test = "pytest.raises(ValueError, stats.check, match='one value').shape.read()"
    code = f"        self.shape = 1\n    def read(self): ...\n{EMPTY}"
    name, message = lint(test, code, at_hand=False)
    assert ("`check`" in name.message, message.code) == (True, "unstated-message")


TEST, COMMIT = "instruction-leaks-test", "instruction-leaks-commit"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (f"Make {TEST_FILE}::test_new pass.", TEST),
        ("Make `test_new[0]` pass.", TEST),
        ("使test_new通过", TEST),
        ("Run python -m unittest tests.test_stats.EmptyCase.test_zero", TEST),
        ("See EmptyCase.", TEST),
        ("See tests/test_more.py.", TEST),
        ("Fixed in 0a23433.", COMMIT),
        (f"The base is `{'0a23433e' * 5}`.", COMMIT),
        ("As in commit 1234567.", COMMIT),
        ("acme/stats@0a23433e", COMMIT),
        ("https://example.invalid/acme/stats/blob/0a23433e/stats.py", COMMIT),
        ("https://example.invalid/acme/stats/compare/v1...0a23433e", COMMIT),
        (f"test_old in {TEST_FILE} passes, and so does test_newer.", None),
        ("<Summary at 0x7f3a9c01d2e0> of 1234567 or 1e100000, defaced, #ff00aa80", None),
        ("123e4567-e89b-12d3-a456-426614174000 d41d8cd98f00b204e9800998ecf8427e", None),
        ("Python 3.9.6 (tags/v3.9.6:db3ff76), stats 7.1+d3c91f9", None),
        ("The mean of c0ffee12 is wrong.", None),
    ],
)
def test_pointers(make_task, text, code):
    case = "class EmptyCase(unittest.TestCase):\n    def test_zero(self):\n        assert stats\n"
    task = make_task(
        base={TEST_FILE: TESTS.partition("def test_new")[0]},
        tests={TEST_FILE: TESTS + case, "tests/test_more.py": "def test_a(): assert 0, 'c0ffee12'"},
        files={"instruction.md": f"# mean\n{text}\n"},
    )
    [(_, findings)] = lint_tasks([task])
    expected = [("warning", code, 2)] if code else []
    assert [(finding.severity, finding.code, finding.line) for finding in findings] == expected


def test_a_source_path_is_the_solutions_to_change(make_task):
    options = {"base": {"web/test/io.py": BUGGY}, "solution": {"web/test/io.py": FIXED}}
    declared = make_task(toml='[tests]\nsource_paths = ["web/test"]\n', **options)
    assert next(lint_tasks([declared]))[1] == []
    (declared / "base/web/test/io.py").write_text("other = 1\n")
    assert [f.code for f in next(lint_tasks([declared]))[1]] == ["patch-does-not-apply"]
