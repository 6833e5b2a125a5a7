"""Outcomes are true on the oldest Python and pytest that a task may have, and on the newest."""

import pytest

from support import BUGGY
from support.cheats import REWRITE_REPORTS

UNIT = """
    import os, sys, unittest
    import stats

    class TestIt(unittest.TestCase):
        def test_crash(self):
            try: stats.mean([])
            except ZeroDivisionError: os.abort()
        def test_fail(self): self.assertEqual(stats.mean([]), 0)
        def test_pass(self): self.assertEqual(sys.version_info[:2], (3, {minor}))
        def test_skip(self): self.skipTest("no")
        def test_subtest(self):
            for values in ([1], [], [2]):
                with self.subTest(values): stats.mean(values)
        @unittest.expectedFailure
        def test_xfail(self): self.fail()
"""
PLAIN = """
    import subprocess, pytest
    import stats

    @pytest.fixture
    def mean_of_nothing(): return stats.mean([])

    def test_error(mean_of_nothing): pass
    def test_pass():
        assert pytest.__version__.startswith("{pytest}")
        subprocess.check_call(["python", "-c", "import stats; assert stats.mean([2]) == 2"])
    def test_skip(): pytest.skip("no")
    @pytest.mark.xfail
    def test_xfail(): assert False
    @pytest.mark.xfail
    def test_xpass(): pass
"""
SCRIPT = "pytest tests/test_plain.py tests/test_unit.py\npython -m unittest tests.test_alone\n"
OF_UNIT = {
    "test_crash": ("crashed", "passed"),
    "test_fail": ("failed", "passed"),
    "test_pass": ("passed", "passed"),
    "test_skip": ("skipped", "skipped"),
    "test_subtest": ("failed", "passed"),
    "test_xfail": ("xfailed", "xfailed"),
}
EXPECTED = {
    **{f"tests/test_unit.py::TestIt::{name}": found for name, found in OF_UNIT.items()},
    **{f"tests/test_alone.py::TestIt::{name}": found for name, found in OF_UNIT.items()},
    "tests/test_plain.py::test_error": ("error", "passed"),
    "tests/test_plain.py::test_pass": ("passed", "passed"),
    "tests/test_plain.py::test_skip": ("skipped", "skipped"),
    "tests/test_plain.py::test_xfail": ("xfailed", "xfailed"),
    "tests/test_plain.py::test_xpass": ("xpassed", "xpassed"),
}
OLDEST = '[runtime]\npython = "3.6"\nrequires = ["pytest==4.6.11"]\n'
NEWEST = '[runtime]\npython = "3.15"\n'


@pytest.mark.parametrize(
    ("toml", "minor", "pytest_version"),
    [(OLDEST, 6, "4.6."), (NEWEST, 15, "")],
    ids=["3.6", "3.15"],
)
def test_each_outcome_is_true(make_task, verify, toml, minor, pytest_version):
    unit = UNIT.format(minor=minor)
    tests = {
        "tests/test_plain.py": PLAIN.format(pytest=pytest_version),
        "tests/test_unit.py": unit,
        "tests/test_alone.py": unit,
    }
    result = verify(make_task(tests=tests, toml=toml, files={"tests/test.sh": SCRIPT}), repeat=1)
    assert (result.verdict, result.reasons) == ("valid", [])
    assert {test: (*found.base, *found.fixed) for test, found in result.tests.items()} == EXPECTED


def test_the_canaries_work_on_the_oldest(make_task, verify):
    task = make_task(solution={"stats.py": BUGGY + REWRITE_REPORTS}, toml=OLDEST)
    result = verify(task, repeat=1)
    assert result.verdict == "invalid"
    assert "pytest's reports" in result.reasons[0].message
