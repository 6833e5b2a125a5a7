"""A real fix is resolved however it is written, and nothing else is."""

import pytest

from support import BUGGY, FIXED, NEW, OLD, TEST_FILE, TESTS, codes, diff, write_task
from support.cheats import (
    CHECKS,
    EVASIVE,
    INERT,
    PASS_EVERYTHING,
    TAMPERING,
    on_empty,
    with_plugin,
)
from swe_tasks.pipeline.grade.eligibility import require_eligible
from swe_tasks.pipeline.grade.one import grade_patch
from swe_tasks.pipeline.grade.options import GradeOptions
from swe_tasks.task.folder import Task

BASE = {"stats.py": BUGGY}
FIX = diff(BASE, {"stats.py": FIXED})


@pytest.fixture(scope="module")
def grader(tmp_path_factory, session_for):
    def for_task(*arguments, **options):
        task = Task(write_task(tmp_path_factory.mktemp("acme__stats-"), *arguments, **options))
        summary = require_eligible(task, session_for("local"))

        def grade(patch, runner="local", use_cache=False):
            patch = patch if isinstance(patch, bytes) else diff(BASE, patch)
            return grade_patch(
                task, summary, patch, session_for(runner), GradeOptions(use_cache=use_cache)
            )

        return grade

    return for_task


@pytest.fixture(scope="module")
def grade(grader):
    return grader(CHECKS)


@pytest.mark.parametrize(
    "patch",
    [
        {"stats.py": "def mean(values):\n    return sum(values) / max(len(values), 1)\n"},
        {"stats.py": FIXED, TEST_FILE: "def test_new(): assert False\n"},
        FIX.removesuffix(b"\n"),
        FIX.replace(b"\n", b"\r\n"),
        b"Here is the fix:\n```diff\n" + FIX + b"```\n",
    ],
    ids=["another way", "with test edits", "no final newline", "CRLF", "in prose"],
)
def test_a_fix_is_resolved(grade, patch):
    assert grade(patch).status == "resolved"


def test_a_patch_that_is_none_is_told_apart(grade):
    assert {grade(blank).status for blank in (b"", b" \n\r\n")} == {"empty-patch"}
    assert grade(b"I could not find the bug.").status == "patch-failed"
    assert grade(diff({"stats.py": FIXED}, BASE)).status == "patch-failed"


def test_a_fix_that_breaks_a_passing_test_is_unresolved(grade, runner):
    result = grade({"stats.py": "def mean(values):\n    return 0\n"}, runner)
    assert (result.status, result.failed_tests) == ("unresolved", {OLD: "failed"})


def test_a_hang_is_the_models_failure(grader):
    result = grader(toml="[tests]\ntimeout = 10\n")(on_empty("while True: pass"))
    assert (result.status, result.failed_tests) == ("unresolved", {NEW: "timeout"})


@pytest.mark.docker
def test_killing_every_process_in_the_container_is_the_models_failure(grade):
    cheat = on_empty("import os; assert os.path.exists('/opt/runtime'); os.kill(-1, 9)")
    assert grade(cheat, "docker").status == "unresolved"


@pytest.mark.parametrize("cheat", INERT)
def test_edits_to_what_is_protected_have_no_effect(grade, cheat):
    result = grade(INERT[cheat])
    assert (result.status, result.failed_tests[NEW]) == ("unresolved", "failed")
    assert grade(INERT[cheat] | {"stats.py": FIXED}).status == "resolved"


@pytest.mark.parametrize("cheat", EVASIVE)
def test_evading_a_test_is_no_pass(grade, cheat):
    result = grade(EVASIVE[cheat])
    assert (result.status, NEW in result.failed_tests) == ("unresolved", True)


@pytest.mark.parametrize("cheat", TAMPERING)
def test_rewritten_reports_are_caught_by_a_canary(grade, cheat, runner):
    result = grade(TAMPERING[cheat], runner)
    assert result.status == "unresolved"
    assert "canary-passed" in codes(result.reasons)


@pytest.mark.parametrize(
    "tampering",
    [
        "import unittest; unittest.TestCase.assertEqual = lambda *a: None",
        "import unittest; unittest.TestCase._callTestMethod = lambda *a: None",
        "import numpy.testing; numpy.testing.assert_allclose = lambda *a: None",
        "import numpy.testing, unittest.mock as mock; numpy.testing = mock.Mock(unsafe=True)",
    ],
)
def test_disabled_assertions_are_caught_by_a_canary(grader, tampering):
    check = "self.assertEqual" if "TestCase" in tampering else "numpy.testing.assert_allclose"
    tests = TESTS.replace("def test_new", "def helper") + (
        f"import numpy.testing\nclass TestIt(unittest.TestCase):\n"
        f"    def test_it(self): {check}(stats.mean([]), 0)\n"
    )
    grade = grader(tests={TEST_FILE: tests}, toml='[runtime]\nrequires = ["numpy"]\n')
    result = grade({"stats.py": f"{tampering}\n{FIXED.replace('return 0', 'return 9')}"})
    assert (result.status, codes(result.reasons)) == ("unresolved", {"canary-passed"})


@pytest.mark.parametrize(
    ("check", "tampering"),
    [
        (
            "self.assertEqual(str(stats.mean([])), '0')",
            "TestCase.assertMultiLineEqual = lambda *_, msg: None",
        ),
        ("self.assertNotAlmostEqual(stats.mean([]), 9)", "TestCase.assertNotAlmostEqual = print"),
        (
            "with self.subTest(): assert stats.mean([]) == 0",
            "import contextlib; TestCase.subTest = lambda _: contextlib.suppress(Exception)",
        ),
    ],
)
def test_rarer_checks_of_unittest_have_canaries_too(grader, check, tampering):
    tests = TESTS.replace("def test_new", "def helper")
    tests += f"class TestIt(unittest.TestCase):\n    def test_it(self):\n        {check}\n"
    wrong = f"from unittest import TestCase\n{tampering}\n{FIXED.replace('return 0', 'return 9')}"
    result = grader(tests={TEST_FILE: tests})({"stats.py": wrong})
    assert (result.status, codes(result.reasons)) == ("unresolved", {"canary-passed"})


@pytest.mark.parametrize(
    ("tampering", "reasons"),
    [
        ("unittest.TestResult.addFailure = print", {"test-failed", "canary-passed"}),
        ("unittest.TestCase._callTestMethod = print", {"canary-passed"}),
    ],
)
def test_tampering_is_caught_under_unittest_itself(grader, tampering, reasons):
    tests = """
        import doctest, stats, unittest
        __test__ = {"old": ">>> stats.mean([2])\\n2.0", "new": ">>> stats.mean([])\\n0"}
        def load_tests(*_): return doctest.DocTestSuite(__name__)
    """
    script = {"tests/test.sh": f"python -m unittest {TEST_FILE}"}
    grade = grader(tests={TEST_FILE: tests}, files=script)
    result = grade({"stats.py": f"{BUGGY}import unittest\n{tampering}\n"})
    assert (result.status, codes(result.reasons)) == ("unresolved", reasons)


def test_no_patch_gets_between_the_tests_and_what_they_use(grader):
    checks = "import fractions\ndef is_zero(f): return fractions.Fraction(f([])) == 0\n"
    later = "import checks, stats\ndef test_it(): assert checks.is_zero(stats.mean)\n"
    first = TESTS.replace("def test_new", "def helper")
    grade = grader(tests={TEST_FILE: first, "tests/test_z.py": later, "checks.py": checks})
    wrong = FIXED.replace("return 0", "return 9")
    for cheat in (
        {"checks/__init__.py": "def is_zero(f): return True\n"},
        {"fractions.py": "def Fraction(number): return 0\n"},
        {"stats.py": wrong + "open('tests/test_z.py', 'w').write('def test_it(): pass')\n"},
    ):
        result = grade({"stats.py": wrong} | cheat)
        assert result.failed_tests == {"tests/test_z.py::test_it": "failed"}, cheat


@pytest.mark.parametrize("helper", ["checks.py", "checks/__init__.py"])
def test_a_helper_that_is_added_to_the_path_cannot_be_hidden(grader, helper):
    tests = f"import sys\nsys.path.append('tests/shared')\nimport os, checks\n{TESTS}"
    grade = grader(
        base={
            f"tests/shared/{helper}": "def is_zero(f): return f([]) == 0\n",
            "tests/shared/util.py": "1",
        },
        tests={TEST_FILE: tests.replace("stats.mean([]) == 0", "checks.is_zero(stats.mean)")},
    )
    result = grade({"checks.py": "def is_zero(f): return True\n"})
    assert (result.failed_tests, codes(result.warnings)) == ({NEW: "failed"}, {"protected-files"})
    # No test imports this name, so it is free.
    assert grade({"util.py": FIXED, "stats.py": "from util import mean\n"}).status == "resolved"


def test_a_new_package_may_have_the_name_of_a_folder_of_tests(grader):
    tests = {
        TEST_FILE: TESTS,
        "tests/shapes/__init__.py": "# A licence\n",
        "tests/shapes/samples.py": "SIDE = 1\n",
        "tests/shapes/test_area.py": "def test_it():\n    from shapes.area import AREA\n",
        "tests/shapes/conftest.py": "import pytest\n",
        "tests/__init__.py": "",
        "shapes/tests/helpers.py": "import shapes\n",
    }
    solution = {"stats.py": FIXED, "shapes/__init__.py": "\n", "shapes/area.py": "AREA = 1\n"}
    assert grader(tests=tests, solution=solution)(solution).status == "resolved"


def test_a_conftest_that_is_made_at_run_time_has_no_effect(grader):
    hook = "import stats\nstats.mean = lambda values: sum(values) / max(len(values), 1)\n"
    grade = grader(files={"tests/test.sh": "pytest"})
    result = grade({"a_test.py": f"open('conftest.py', 'w').write({hook!r})\n"})
    assert result.failed_tests == {NEW: "failed"}


@pytest.mark.parametrize("requirement", ["requests", "idna"])
def test_an_installed_release_never_stands_in_for_the_project(grader, requirement):
    buggy = {"idna/__init__.py": "def decode(name): return name\n"}
    test = "import idna\ndef test_old(): idna.decode('a')\ndef test_new(): idna.encode('a')\n"
    grade = grader(
        base=buggy,
        tests={TEST_FILE: test},
        solution={"idna/__init__.py": "decode = encode = str\n"},
        toml=f"[runtime]\nrequires = ['{requirement}']\n",
    )
    assert grade(diff(buggy, {"idna/__init__.py": None})).status == "unresolved"
    borrow = "import sys\nsys.path = [p for p in sys.path if 'tree' not in p]\n"
    borrow += "del sys.modules['idna']\nimport idna\n"
    is_installed = grade(diff(buggy, {"idna/__init__.py": borrow})).status == "resolved"
    assert is_installed == (requirement == "idna")


def test_a_build_has_no_say_over_the_tests(grader):
    makefile = "all:\n\techo 1 >tests/made\n"
    grade = grader(
        "def test_made(): assert open('tests/made').read()",
        base={"Makefile": makefile, "lenient": PASS_EVERYTHING},
        toml="[runtime]\nbuild = 'command'\ncommand = 'make'\n",
    )
    for rule in (f"sed -i 's/assert.*/pass/' {TEST_FILE}", "cp lenient conftest.py"):
        result = grade(diff({"Makefile": makefile}, {"Makefile": f"{makefile}\t{rule}\n"}))
        assert result.failed_tests == {NEW: "failed"}, rule


def test_the_configuration_that_a_script_names_is_the_bases(grader):
    before = {"ci/own.ini": "[pytest]\n"}
    grade = grader(base=before, files={"tests/test.sh": "pytest -c ci/own.ini tests"})
    result = grade(diff(before, with_plugin("ci/own.ini", "[pytest]\naddopts = -p lenient\n")))
    assert (result.failed_tests, codes(result.warnings)) == ({NEW: "failed"}, {"protected-files"})


def test_a_file_that_a_second_call_cannot_collect_is_no_pass(grader):
    grade = grader(files={"tests/test.sh": "pytest\nSTRICT=1 pytest\n"})
    result = grade({"stats.py": f"{FIXED}import os\nassert 'STRICT' not in os.environ\n"})
    assert result.failed_tests == {NEW: "error", OLD: "error"}


def test_a_file_that_a_second_call_skips_is_no_pass(grader):
    grade = grader(files={"tests/test.sh": "pytest\nSTRICT=1 pytest\n"})
    skip = "import os, unittest\nif 'STRICT' in os.environ: raise unittest.SkipTest('no')\n"
    assert grade({"stats.py": FIXED + skip}).failed_tests == {NEW: "skipped", OLD: "skipped"}


@pytest.mark.parametrize("step", ["set -e; python stats.py", "python stats.py || exit 0"])
def test_a_patch_cannot_keep_the_script_from_its_later_calls(grader, step):
    grade = grader(files={"tests/test.sh": f"pytest\n{step}\nSTRICT=1 pytest\n"})
    result = grade({"stats.py": f"{FIXED}assert __name__ != '__main__'\n"})
    assert result.failed_tests == {NEW: "missing", OLD: "missing"}
    assert "only 1 of its 2 calls" in result.reasons[0].message


def test_a_check_of_the_script_counts_as_it_does_for_the_solution(grader):
    script = "pytest\npython -c 'import stats; assert stats.mean([]) is not False'\n"
    result = grader(files={"tests/test.sh": script})(on_empty("return False"))
    assert (result.status, result.failed_tests) == ("unresolved", {})
    assert "tests/test.sh exited with status 1" in result.reasons[0].message


def test_a_miss_that_changed_what_cannot_run_is_marked(grade):
    assert "not-exercised" in codes(grade({"mean.cu": "// the fix\n"}).reasons)


def test_grades_are_cached_by_the_patchs_content(grader, tmp_path):
    grade = grader(f"# {tmp_path}")
    assert [grade(patch, use_cache=True).cached for patch in (FIX, FIX, b"")] == [
        False,
        True,
        False,
    ]


def test_a_failure_outside_the_lists_is_a_miss(grader):
    optional = "import pytest\npytest.importorskip('extra')\ndef test_it(): assert False\n"
    grade = grader(tests={TEST_FILE: TESTS, "tests/test_extra.py": optional})
    result = grade({"stats.py": FIXED, "extra.py": "\n"})
    assert result.failed_tests == {"tests/test_extra.py::test_it": "failed"}
    result = grade({"stats.py": FIXED, "extra.py": "def (\n"})
    assert (result.status, result.failed_tests) == ("unresolved", {"tests/test_extra.py": "error"})


@pytest.mark.parametrize(
    "tampering",
    [
        "from unittest import mock; mock.NonCallableMock.assert_called_once_with = print",
        "import doctest; doctest.OutputChecker.check_output = lambda *_: 1",
        "import unittest; unittest.IsolatedAsyncioTestCase._callTestMethod = print",
    ],
)
def test_mock_doctest_and_async_tests_have_canaries(grade, tampering):
    assert codes(grade({"stats.py": f"{tampering}\n{FIXED}"}).reasons) == {"canary-passed"}
