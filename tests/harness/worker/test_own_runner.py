"""A project's own runner hands over its tests, if it is built on unittest."""

import pytest

from support import FIXED, write_files
from swe_tasks.harness.policy.invocations import parse_invocation

FILE = "tests/means/tests.py"
TESTS = """
    import os, unittest
    import stats

    class Means(unittest.TestCase):
        def test_crash(self):
            try: stats.mean([])
            except ZeroDivisionError: os.abort()
        def test_set_up_by_the_runner(self): self.assertEqual(os.environ["DATABASE"], "made")
        def test_skip(self): self.skipTest("no")
        def test_subtest(self):
            with self.subTest(): stats.mean([])
"""
RUNNER = """
    import os, sys, unittest

    class InOtherProcesses(unittest.TestSuite):
        def __init__(self, suite):
            super().__init__()
            self.parts = list(suite)
        def __iter__(self): return iter(self.parts)
        def run(self, result): raise SystemExit("it has gone parallel")

    def run_all(label):
        __import__(label)
        os.environ["DATABASE"] = "made"
        suite = unittest.TestLoader().discover(label, top_level_dir=os.path.dirname(__file__))
        {run}
        return not result.wasSuccessful()

    if __name__ == "__main__":
        sys.exit(run_all(sys.argv[-1]))
"""
IN_PARALLEL = "result = unittest.TextTestRunner().run(InOtherProcesses(suite))"
BY_ITSELF = "result = suite.run(unittest.TestResult())"


@pytest.fixture
def task_with(make_task):
    def make(run, package="", **options):
        return make_task(
            base={"tests/runtests.py": RUNNER.format(run=run)},
            tests={FILE: TESTS, "tests/means/__init__.py": package},
            files={"tests/test.sh": "python tests/runtests.py --parallel 2 means"},
            **options,
        )

    return make


@pytest.mark.parametrize("run", [IN_PARALLEL, BY_ITSELF], ids=["in parallel", "by itself"])
def test_each_test_has_its_outcome_under_its_own_file(task_with, verify, run):
    result = verify(task_with(run), repeat=1)
    assert result.verdict == "valid"
    assert {test: (*found.base, *found.fixed) for test, found in result.tests.items()} == {
        f"{FILE}::Means::test_crash": ("crashed", "passed"),
        f"{FILE}::Means::test_set_up_by_the_runner": ("passed", "passed"),
        f"{FILE}::Means::test_skip": ("skipped", "skipped"),
        f"{FILE}::Means::test_subtest": ("failed", "passed"),
    }


def test_a_runner_that_fails_to_start_fails_what_it_names(task_with, verify):
    solution = {"stats.py": f"{FIXED}median = None\n"}
    result = verify(task_with(BY_ITSELF, "from stats import median", solution=solution), repeat=1)
    assert result.tests[f"{FILE}::Means::test_set_up_by_the_runner"].base == ["error"]
    assert len(result.fail_to_pass) == 3


@pytest.mark.parametrize(
    ("words", "text", "is_handed_over"),
    [
        ("run_tests.py", "get_runner(settings)().run_tests([])", True),
        ("manage.py test", "execute_from_command_line(sys.argv)", True),
        ("manage.py migrate", "execute_from_command_line(sys.argv)", False),
        ("runtests.py", "subprocess.call(['python', '-m', 'unittest'])", False),
        ("make_data.py test", "import unittest", False),
    ],
)
def test_what_counts_as_a_runner(tmp_path, words, text, is_handed_over):
    write_files(tmp_path, {words.split()[0]: text})
    invocation = parse_invocation("python", words.split(), str(tmp_path), {})
    assert (invocation is not None) == is_handed_over
