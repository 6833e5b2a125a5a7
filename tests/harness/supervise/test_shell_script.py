"""tests/test.sh runs under bash, and hands its tests over through the shims."""

import pytest

from support import FIXED, NEW, OLD, TEST_FILE, TESTS, codes

UNITTEST = """
import os, unittest
import stats

MODE = "imported"

class TestStats(unittest.TestCase):
    def test_new(self): self.assertEqual(stats.mean([]), 0)
    def test_old(self): self.assertEqual(MODE, os.environ.get("MODE", "imported"))

def test_helper(argument): raise AssertionError

if __name__ == "__main__":
    MODE = "main"
    unittest.main()
"""


@pytest.mark.parametrize(
    "script",
    [
        f"set -e\npython -m pytest -x {NEW}\npython -m pytest {OLD}\n",
        "pytest -x --maxfail=1 tests\nexit 0\n",
        'cd "$(git rev-parse --show-toplevel)/tests"\n${PYTHON_BIN:-python} -W ignore -m pytest',
        'cd "$(dirname "$0")/.."\nfor k in old new; do python3 -um pytest -k $k \\\n tests; done',
        f"\ufeffset -euo pipefail\r\npython {TEST_FILE}\r\n",
        "pytest tests\nexit 1  # whatever they gave\n",
        f"pytest {NEW} & pytest {OLD} & wait\n",
    ],
)
def test_every_test_has_its_own_outcome(make_task, verify, script):
    result = verify(make_task(files={"tests/test.sh": script.encode()}), repeat=1)
    assert (result.verdict, result.fail_to_pass, result.pass_to_pass) == ("valid", [NEW], [OLD])
    assert not result.warnings


@pytest.mark.parametrize(
    "call",
    [
        "MODE=main python tests/test_unit.py -v",
        "MODE=main python tests/test_unit.py TestStats",
        "python -m unittest tests.test_unit.TestStats",
        "python -m unittest -v tests/test_unit.py",
        "python -m unittest discover -s tests -p '*_unit.py'",
    ],
)
def test_unittest_calls_are_handed_over(make_task, verify, call):
    task = make_task(tests={"tests/test_unit.py": UNITTEST}, files={"tests/test.sh": call})
    result = verify(task, repeat=1)
    assert result.verdict == "valid"
    assert result.fail_to_pass == ["tests/test_unit.py::TestStats::test_new"]


def test_other_calls_run_for_real_and_variables_reach_the_tests(make_task, verify, runner):
    test = """
        import subprocess
        def test_setup():
            assert (open("made").read(), os.environ["FLAGS_x"]) == ("yes", "1")
        def test_starts_pytest():
            assert subprocess.run(["pytest", "no_such_file.py"]).returncode == 4
    """
    script = 'set -e\npython -c \'open("made", "w").write("yes")\'\nFLAGS_x=1 pytest\nrm made'
    result = verify(make_task(test, files={"tests/test.sh": script}))
    assert (result.verdict, len(result.pass_to_pass)) == ("valid", 3)


def test_a_script_that_could_start_tests_runs_for_real(make_task, verify):
    setup = "class PyTest:\n    def run(self): pytest.main([])\nopen('built', 'w').close()\n"
    task = make_task(
        "def test_built(): assert os.path.exists('built')",
        base={"setup.py": setup},
        files={"tests/test.sh": "python setup.py build; pytest tests"},
    )
    assert verify(task, repeat=1).verdict == "valid"


def test_a_test_that_runs_twice_keeps_its_worst_outcome(make_task, verify):
    test = "def test_mode(): assert not os.environ.get('STRICT')\n"
    result = verify(make_task(test, files={"tests/test.sh": "STRICT=1 pytest\npytest\n"}), repeat=1)
    assert result.tests[f"{TEST_FILE}::test_mode"].fixed == ["failed"]


@pytest.mark.parametrize("script", ["echo PASSED; exit 0", "ctest", "sleep 600"])
def test_a_script_that_hands_over_nothing_is_a_bad_task(make_task, verify, script):
    task = make_task(files={"tests/test.sh": script}, toml="[tests]\ntimeout = 2\n")
    result = verify(task, repeat=1)
    assert (result.verdict, codes(result.reasons)) == ("invalid", {"bad-task"})
    assert "python -m pytest" in result.reasons[0].message


@pytest.mark.parametrize("call", ["pytest tests/test_gone.py", f"pytest {TEST_FILE}::test_gone"])
def test_naming_a_test_that_does_not_exist_is_not_valid(make_task, verify, call):
    result = verify(make_task(files={"tests/test.sh": f"pytest\n{call}\n"}), repeat=1)
    assert "still-failing" in codes(result.reasons)


@pytest.mark.parametrize("stop", ["set -e; false", "cd nowhere || exit 1"])
def test_a_script_that_stops_before_its_last_tests_is_not_valid(make_task, verify, stop):
    script = f"pytest {OLD} {NEW}\n{stop}\npytest\nexit 1\n"
    task = make_task("def test_unreached(): assert False", files={"tests/test.sh": script})
    assert codes(verify(task, repeat=1).reasons) == {"still-failing"}


def test_a_file_that_one_call_cannot_collect_on_the_base_fails_there(make_task, verify):
    test = "import os\nif 'NEW' in os.environ: import extra\ndef test_it(): pass\n"
    task = make_task(
        tests={TEST_FILE: TESTS, "tests/test_more.py": test},
        solution={"stats.py": FIXED, "extra.py": "\n"},
        files={"tests/test.sh": "pytest\nNEW=1 pytest\n"},
    )
    assert verify(task, repeat=1).fail_to_pass == ["tests/test_more.py::test_it", NEW]


def test_a_call_that_cannot_start_on_the_base_makes_no_other_test_fail(make_task, verify):
    task = make_task(
        solution={"stats.py": FIXED, "plug.py": "\n"},
        files={"tests/test.sh": "pytest tests\npytest -p plug tests -k new\n"},
    )
    result = verify(task, repeat=1)
    assert (result.fail_to_pass, result.pass_to_pass) == ([NEW], [OLD])


def test_a_script_does_not_reach_the_users_pip(make_task, verify):
    result = verify(make_task(files={"tests/test.sh": "set -e; pip --version; pytest"}), repeat=1)
    assert "Name packages under `requires`" in result.reasons[0].message


def test_the_files_of_selected_tests_are_protected(make_task, verify):
    task = make_task(
        base={"checks.py": "import stats\ndef test_it(): assert stats.mean([1]) == 5\n"},
        tests={TEST_FILE: TESTS},
        solution={"stats.py": FIXED, "checks.py": "def test_it(): pass\n"},
        files={"tests/test.sh": "pytest checks.py tests"},
    )
    result = verify(task, repeat=1)
    assert (codes(result.reasons), codes(result.warnings)) == (
        {"still-failing"},
        {"protected-files"},
    )
