"""A call is one process. Crashes, isolation and second opinions take more, and change no truth."""

import pytest

from support import BUGGY, FIXED, NEW, OLD, TEST_FILE, TESTS, codes

SESSION = f"{TEST_FILE}::__session__"
LEAK = """
import stats
class Test{0}:
    def test_it(self):
        assert not hasattr(stats, "leak")
        stats.leak = 1
"""


def names(tests):
    return {test.rpartition("::")[2] for test in tests}


@pytest.mark.parametrize(("isolation", "failing"), [("call", 2), ("File", 1), ("class", 0)])
@pytest.mark.parametrize("script", ["pytest", f"pytest {TEST_FILE} tests/test_a.py::TestC", None])
def test_state_is_shared_as_far_as_the_isolation_lets_it(
    make_task, verify, isolation, failing, script
):
    tests = {
        TEST_FILE: TESTS + LEAK.format("A") + LEAK.format("B"),
        "tests/test_a.py": LEAK.format("C"),
    }
    files = {"tests/test.sh": script} if script else {}
    task = make_task(tests=tests, files=files, toml=f"[tests]\nisolation = '{isolation}'\n")
    result = verify(task, repeat=1)
    assert [reason.code for reason in result.reasons] == ["still-failing"] * failing
    assert len(result.pass_to_pass) == 4 - failing


@pytest.mark.parametrize("script", ["python -m unittest discover -s tests", f"python {TEST_FILE}"])
@pytest.mark.parametrize(("isolation", "verdict"), [("call", "invalid"), ("class", "valid")])
def test_unittests_classes_can_be_isolated_too(make_task, verify, script, isolation, verdict):
    test = """
        import stats, unittest
        class TestA(unittest.TestCase):
            def test_leak(self):
                self.assertFalse(hasattr(stats, "leak"))
                stats.leak = 1
            def test_new(self): stats.mean([])
        class TestB(TestA): pass
        if __name__ == "__main__": unittest.main()
    """
    toml = f"[tests]\nisolation = '{isolation}'\n"
    result = verify(make_task(tests={TEST_FILE: test}, files={"tests/test.sh": script}, toml=toml))
    assert (result.verdict, len(result.tests)) == (verdict, 4)


@pytest.mark.parametrize("script", ["pytest", "python -m unittest discover -s tests"])
def test_a_test_after_a_crash_gets_what_came_before_it(make_task, verify, runner, script):
    test = """
        import os, stats, unittest, uuid
        os.mkdir("made once")
        SEEN = []
        class TestIt(unittest.TestCase):
            def test_a(self): SEEN.append(1)
            def test_b(self):
                try: stats.mean([])
                except Exception: os.write(2, b"last words"); os.abort()
            def test_c(self): assert SEEN == [1]
            def test_d(self): self.test_b()
            def test_e(self): assert SEEN == [1]; stats.mean([])
    """
    result = verify(make_task(tests={TEST_FILE: test}, files={"tests/test.sh": script}))
    assert (result.verdict, result.warnings) == ("valid", [])
    assert names(result.fail_to_pass) == {"test_b", "test_d", "test_e"}
    assert names(result.pass_to_pass) == {"test_a", "test_c"}
    assert "last words" in result.failures[f"{TEST_FILE}::TestIt::test_b"]["base"]


def test_a_crash_in_unittests_fixtures_is_blamed_on_their_own_test(make_task, verify):
    test = """
        import os, stats, unittest
        def check(*_):
            try: stats.mean([])
            except Exception: os._exit(0)
        class TestA(unittest.TestCase):
            def test_before(self): pass
        class TestB(unittest.TestCase):
            setUpClass = classmethod(check)
            def test_set_up(self): pass
        class TestC(unittest.TestCase):
            tearDownClass = classmethod(check)
            def test_torn_down(self): pass
        class TestD(unittest.TestCase):
            def test_after(self): pass
        unittest.main()
    """
    task = make_task(tests={TEST_FILE: test}, files={"tests/test.sh": f"python {TEST_FILE}"})
    result = verify(task, repeat=1)
    assert names(result.fail_to_pass) == {"test_set_up", "test_torn_down"}
    assert names(result.pass_to_pass) == {"test_before", "test_after"}


@pytest.mark.parametrize("fault", ["import extra", "os._exit(0)", "sys.exit(0)", "exec('def (')"])
@pytest.mark.parametrize("script", ["pytest", "python -m unittest tests.test_a tests.test_b"])
def test_a_file_that_cannot_be_loaded_fails_alone(make_task, verify, fault, script):
    test = "import unittest\nclass TestIt(unittest.TestCase):\n    def test_it(self): pass\n"
    broken = f"import os, sys\nif not os.path.exists('extra.py'): {fault}\n{test}"
    task = make_task(
        tests={"tests/test_a.py": broken, "tests/test_b.py": test},
        solution={"extra.py": "\n"},
        files={"tests/test.sh": script},
    )
    result = verify(task, repeat=1)
    assert result.fail_to_pass == ["tests/test_a.py::TestIt::test_it"]
    assert result.pass_to_pass == ["tests/test_b.py::TestIt::test_it"]


def test_a_test_that_needs_an_earlier_one_is_tried_without_the_failures(make_task, verify):
    result = verify(
        make_task("""
        STATE = []
        def test_prepares(): STATE.append("ready")
        def test_leaves_a_mess():
            STATE.append("busy")
            stats.mean([])
            STATE.pop()
        def test_victim(): assert STATE == ["ready"]
        def test_shows_the_bug(): assert STATE[0] == "ready" and stats.mean([]) == 0
        """)
    )
    assert names(result.fail_to_pass) == {"test_new", "test_leaves_a_mess", "test_shows_the_bug"}
    assert names(result.pass_to_pass) == {"test_old", "test_prepares", "test_victim"}
    assert codes(result.warnings) == {"order-dependent"}


def test_a_leak_that_is_the_bug_itself_is_fail_to_pass(make_task, verify):
    leaky = (
        "SEEN = []\ndef mean(values):\n    SEEN.extend(values)\n    return sum(SEEN) / len(SEEN)\n"
    )
    test = (
        "import stats\ndef test_a(): stats.mean([9])\ndef test_b(): assert stats.mean([1]) == 1\n"
    )
    result = verify(make_task(base={"stats.py": leaky}, tests={TEST_FILE: test}))
    assert (result.verdict, names(result.fail_to_pass)) == ("valid", {"test_b"})


@pytest.mark.parametrize(
    ("conftest", "outcome"),
    [
        ("def pytest_sessionfinish(session):\n    if stats.BAD: session.exitstatus = 1", "failed"),
        ("def pytest_unconfigure():\n    assert not stats.BAD", "failed"),
        ("def pytest_sessionfinish():\n    if stats.BAD: pytest.exit('no', 7)", "failed"),
        ("import atexit\natexit.register(lambda: stats.BAD and os.abort())", "crashed"),
        (
            "@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtestloop(session):\n"
            "    yield\n    session.testsfailed += stats.BAD",
            "failed",
        ),
        ("def pytest_runtest_call(item): item.session.shouldfail = stats.BAD * 'no'", "failed"),
    ],
    ids=["status", "exception", "exit", "crash", "counted", "asked for"],
)
def test_a_session_that_fails_after_its_tests_is_judged(make_task, verify, conftest, outcome):
    base = {
        "stats.py": f"{BUGGY}BAD = 0\n",
        "conftest.py": f"import os, pytest, stats\n{conftest}\n",
    }
    result = verify(make_task(base=base, solution={"stats.py": f"{FIXED}BAD = 1\n"}), repeat=1)
    assert (codes(result.reasons), result.tests[SESSION].fixed) == ({"regression"}, [outcome])
    assert (result.fail_to_pass, result.pass_to_pass) == ([NEW], [OLD])


def test_a_session_may_be_fail_to_pass_or_ignored(make_task, verify):
    conftest = "import stats\ndef pytest_unconfigure(): stats.mean([])\n"
    assert verify(make_task(base={"conftest.py": conftest})).fail_to_pass == [NEW, SESSION]
    always = {"conftest.py": "def pytest_unconfigure(): 1 / 0\n"}
    assert codes(verify(make_task(base=always)).reasons) == {"still-failing"}
    assert (
        verify(make_task(base=always, toml=f"[tests]\nignore = ['{SESSION}']")).verdict == "valid"
    )


def test_no_hook_of_the_project_sees_a_canary(make_task, verify):
    conftest = """
        SEEN = []
        def pytest_runtest_logreport(report): SEEN.append(report.nodeid)
        def pytest_unconfigure(): assert len(set(SEEN)) == 2, SEEN
    """
    assert verify(make_task(base={"conftest.py": conftest}), repeat=1).verdict == "valid"


def test_a_runner_inside_a_test_is_left_alone(make_task, verify):
    test = """
        import io, pytest, stats, unittest
        class TestIt(unittest.TestCase):
            def test_new(self): stats.mean([])
            def test_runners(self):
                failing = unittest.TestSuite([unittest.FunctionTestCase(self.fail)])
                assert len(unittest.TextTestRunner(io.StringIO()).run(failing).failures) == 1
                assert pytest.main(["absent.py"]) == 4
        unittest.main()
    """
    task = make_task(tests={TEST_FILE: test}, files={"tests/test.sh": f"python {TEST_FILE}"})
    result = verify(task, repeat=1)
    assert (result.verdict, len(result.tests)) == ("valid", 2)


def test_a_leak_is_fail_to_pass_after_an_unrelated_xfail(make_task, verify):
    test = """
        import pytest, stats
        @pytest.mark.xfail
        def test_known(): assert False
        def test_a(): stats.mean([9])
        def test_b(): assert stats.mean([1]) == 1
    """
    leaky = "S = []\ndef mean(values):\n    S.extend(values)\n    return sum(S) / len(S)\n"
    result = verify(make_task(base={"stats.py": leaky}, tests={TEST_FILE: test}), repeat=1)
    assert (result.verdict, names(result.fail_to_pass)) == ("valid", {"test_b"})


def test_garbage_that_raises_fails_the_session(make_task, verify):
    test = """
        import gc
        class Cycle:
            def __del__(self): assert not FIXED
        def test_leaves_garbage():
            cycle = Cycle()
            cycle.itself = cycle
            gc.collect()  # which makes it old, so that it outlasts the tests
    """
    task = make_task(test, base={"pytest.ini": "[pytest]\nfilterwarnings = error\n"})
    assert verify(task, repeat=1).tests[SESSION].fixed == ["failed"]


@pytest.mark.parametrize(
    ("script", "module"),
    [
        ("pytest", "concurrent.futures"),
        ("python -m unittest discover -s tests", "pytest"),
        (f"python {TEST_FILE}", "importlib.metadata"),
    ],
)
def test_tests_find_no_more_imported_than_in_a_plain_run(make_task, verify, script, module):
    test = f"""
        import stats, sys, unittest
        class TestIt(unittest.TestCase):
            def test_new(self): stats.mean([])
            def test_modules(self): assert {module!r} not in sys.modules
        if __name__ == "__main__": unittest.main()
    """
    task = make_task(tests={TEST_FILE: test}, files={"tests/test.sh": script})
    assert verify(task, repeat=1).verdict == "valid"


def test_a_runners_own_result_class_has_its_say(make_task, verify):
    test = """
        import stats, unittest
        OPEN = []
        class Result(unittest.TextTestResult):
            def startTest(self, test):
                OPEN.clear()
                super().startTest(test)
            def addSuccess(self, test):
                if OPEN: super().addFailure(test, (OSError, OSError("a leak"), None))
        class TestIt(unittest.TestCase):
            def test_a_leaks(self): OPEN.append(1)
            def test_b_clean(self): assert not OPEN
            def test_new(self): stats.mean([])
        unittest.main(testRunner=unittest.TextTestRunner(resultclass=Result, failfast=True))
    """
    task = make_task(tests={TEST_FILE: test}, files={"tests/test.sh": f"python {TEST_FILE}"})
    result = verify(task, repeat=1)
    assert [found.fixed for found in result.tests.values()] == [["failed"], ["passed"], ["passed"]]
