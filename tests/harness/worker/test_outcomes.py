"""Each test gets its true outcome, whatever it or its neighbours do."""

import uuid
from pathlib import Path

import pytest

from support import FIXED, NEW, OLD, TEST_FILE, TESTS, codes, processes_with


def outcomes(result, name):
    found = result.tests[f"{TEST_FILE}::{name}"]
    return set(found.base), set(found.fixed)


def test_the_smallest_task_is_valid(make_task, verify, runner):
    result = verify(make_task())
    assert (result.verdict, result.fail_to_pass, result.pass_to_pass) == ("valid", [NEW], [OLD])
    assert result.tests[NEW].model_dump() == {"base": ["failed"] * 2, "fixed": ["passed"] * 2}
    assert "ZeroDivisionError" in result.failures[NEW]["base"]
    assert result.runner == runner


def test_a_dying_test_is_crashed_and_the_next_still_runs(make_task, verify, runner):
    deaths = {
        "segfault": "import ctypes; ctypes.string_at(0)",
        "abort": "os.abort()",
        "exit": "os._exit(0)",
        "group": "os.killpg(0, 9)",
        "parent": "os.kill(os.getppid(), 9); time.sleep(60)",
        "interrupt": "raise KeyboardInterrupt",
        "ends_pytest": "pytest.exit('done', returncode=0)",
    }
    result = verify(
        make_task(
            "".join(
                f"def test_{name}():\n    if not FIXED:\n        {death}\n"
                f"def test_after_{name}(): assert True\n"
                for name, death in deaths.items()
            )
        )
    )
    assert result.verdict == "valid"
    for name in deaths:
        assert outcomes(result, f"test_{name}") == ({"crashed"}, {"passed"})
        assert f"{TEST_FILE}::test_after_{name}" in result.pass_to_pass
    assert "Segmentation fault" in result.failures[f"{TEST_FILE}::test_segfault"]["base"]


def test_a_hang_times_out_and_leaves_nothing_running(make_task, verify, runner):
    marker = uuid.uuid4().hex
    task = make_task(
        f"""
        import signal, subprocess

        def linger():
            sleep = [sys.executable, "-c", "import time; time.sleep(600)", "{marker}"]
            subprocess.Popen(sleep, start_new_session=True)

        def test_hangs():
            linger()
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM):
                signal.signal(number, signal.SIG_IGN)
            while not FIXED:
                time.sleep(1)

        def test_leaves_a_child():
            linger()
        """,
        toml="[tests]\ntimeout = 10\n",
    )
    result = verify(task, repeat=1)
    assert outcomes(result, "test_hangs") == ({"timeout"}, {"passed"})
    assert outcomes(result, "test_leaves_a_child") == ({"passed"}, {"passed"})
    assert not processes_with(marker)


def test_skips_and_xfails_are_never_fail_to_pass(make_task, verify):
    result = verify(
        make_task("""
        @pytest.mark.skipif(not FIXED, reason="")
        def test_skipped_on_base(): pass
        @pytest.mark.xfail(not FIXED, reason="")
        def test_xfailed_on_base(): assert FIXED
        @pytest.mark.xfail(strict=True)
        def test_xpassed(): assert FIXED
        class TestCase(unittest.TestCase):
            @unittest.expectedFailure
            def test_expected(self): assert FIXED
        def test_skipped_when_fixed():
            assert FIXED
            pytest.skip()
        def test_xfailed_when_fixed():
            assert FIXED
            pytest.xfail()
        """)
    )
    assert result.fail_to_pass == [NEW]
    assert outcomes(result, "test_skipped_on_base") == ({"skipped"}, {"passed"})
    assert outcomes(result, "test_xfailed_on_base") == ({"xfailed"}, {"passed"})
    assert outcomes(result, "test_xpassed") == ({"xfailed"}, {"xpassed"})
    assert outcomes(result, "TestCase::test_expected") == ({"xfailed"}, {"xpassed"})
    # pytest fails a run for a strict xfail that passes, though no test has failed.
    assert outcomes(result, "__session__") == ({"passed"}, {"failed"})
    assert [reason.code for reason in result.reasons] == ["regression", *["still-failing"] * 2]


def test_a_teardown_that_misses_a_crashed_test_makes_no_f2p(make_task, verify):
    more = """
        class TestOp(unittest.TestCase):
            def test_grad(self):
                type(self).has_checked_grad = True
                if not FIXED:
                    os._exit(1)

            def test_output(self):
                assert stats.mean([1]) == 1

            @classmethod
            def tearDownClass(cls):
                assert cls.has_checked_grad
    """
    result = verify(make_task(more), repeat=1)
    names = {test.rpartition("::")[2] for test in result.fail_to_pass}
    assert (result.verdict, names) == ("valid", {"test_new", "test_grad"})


def test_a_failing_subtest_or_teardown_is_no_pass(make_task, verify):
    result = verify(
        make_task("""
        class TestParts(unittest.TestCase):
            def test_subtest(self):
                for number in (1, 2, 3):
                    with self.subTest(number):
                        assert number != 2
            def test_skipped_subtest(self):
                with self.subTest():
                    self.skipTest("")

        class TestClassTeardown(unittest.TestCase):
            @classmethod
            def tearDownClass(cls): raise ValueError
            def test_it(self): pass

        @pytest.fixture
        def broken():
            yield
            raise ValueError
        def test_fixture(broken): pass
        """)
    )
    assert result.pass_to_pass == [OLD]
    assert outcomes(result, "TestParts::test_subtest") == ({"failed"}, {"failed"})
    assert outcomes(result, "TestClassTeardown::test_it") == ({"error"}, {"error"})
    assert outcomes(result, "test_fixture") == ({"error"}, {"error"})


def test_a_failure_that_needs_an_earlier_test_is_not_fail_to_pass(make_task, verify, runner):
    result = verify(
        make_task("""
        LEFT = []
        def test_leaves_state():
            LEFT.append(1)
            open("left", "w").close()
        def test_memory(): assert FIXED or not LEFT
        def test_disk(): assert FIXED or not os.path.exists("left")

        class TestChecksAtTheEnd(unittest.TestCase):
            seen = []
            @classmethod
            def tearDownClass(cls): assert len(cls.seen) == 3
            def test_a(self): self.seen.append(1)
            def test_b(self):
                self.seen.append(2)
                assert FIXED or len(self.seen) == 1
            def test_c(self): self.seen.append(3)
        """)
    )
    assert (result.verdict, result.fail_to_pass) == ("valid", [NEW])
    assert [warning.code for warning in result.warnings] == ["order-dependent"] * 3


def test_what_one_failing_test_writes_does_not_confirm_the_next(make_task, verify):
    result = verify(
        make_task("""
        def test_first():
            open("left", "w").close()
            assert FIXED
        def test_second(): assert FIXED or not os.path.exists("left")
        """)
    )
    assert result.fail_to_pass == [NEW, f"{TEST_FILE}::test_first"]


@pytest.mark.parametrize("chance", ["hash(str(n) + 'x') % 2", "random.random() < 0.5"])
def test_results_that_differ_between_repeats_are_flaky(make_task, verify, runner, chance):
    test = (
        f"import random\n@pytest.mark.parametrize('n', range(24))\ndef test_it(n): assert {chance}"
    )
    result = verify(make_task(test))
    assert result.verdict == "flaky"
    assert "flaky-test" in codes(result.reasons)


def test_forking_keeps_seeds_and_threads_from_import(make_task, verify, runner):
    seeded = """
        import random
        random.seed(7)
        class TestA:
            def test_it(self): assert random.random() == random.Random(7).random()
    """
    threaded = """
        import queue, threading
        asked, answered = queue.Queue(), queue.Queue()
        threading.Thread(target=lambda: answered.put(asked.get()), daemon=True).start()
        class TestA:
            def test_it(self):
                asked.put(1)
                assert answered.get(timeout=20) == 1
    """
    tests = {TEST_FILE: TESTS, "tests/test_seeded.py": seeded, "tests/test_threaded.py": threaded}
    result = verify(make_task(tests=tests))
    assert (result.verdict, len(result.pass_to_pass)) == ("valid", 3)


@pytest.mark.parametrize("fault", ["import nothing_of_the_kind", "import os; os.abort()", "def ("])
def test_a_file_that_is_never_collected_is_still_failing(make_task, verify, fault):
    result = verify(make_task(tests={TEST_FILE: TESTS, "tests/test_broken.py": fault}))
    assert (result.verdict, codes(result.reasons)) == ("invalid", {"still-failing"})
    assert result.tests["tests/test_broken.py"].fixed == ["error", "error"]
    assert result.failures["tests/test_broken.py"]["fixed"]


def test_a_file_that_only_the_solution_makes_importable_fails_on_the_base(make_task, verify):
    uses_new_module = """
        import pytest, extra
        def test_it(): pass
        @pytest.mark.skip
        def test_skipped(): pass
    """
    task = make_task(
        tests={TEST_FILE: TESTS, "tests/test_extra.py": uses_new_module},
        solution={"stats.py": FIXED, "extra.py": "\n"},
    )
    result = verify(task)
    assert (result.verdict, result.fail_to_pass) == ("valid", ["tests/test_extra.py::test_it", NEW])
    assert result.tests["tests/test_extra.py::test_it"].base == ["error", "error"]


def test_ids_are_kept_as_pytest_spells_them(make_task, verify, runner):
    ids = ["a b", "x[0]", "a::b", "a - b", 'it\'s "so"']
    test = f"""
        import pytest, stats
        @pytest.mark.parametrize("word", {[*ids, "é"]!r})
        def test_größe(word): assert stats.mean([]) == 0
    """
    result = verify(make_task(tests={TEST_FILE: TESTS, "tests/a dir/test_ü.py": test}))
    spelled = [f"tests/a dir/test_ü.py::test_größe[{id}]" for id in [*ids, "\\xe9"]]
    assert set(result.fail_to_pass) == {NEW, *spelled}


def test_output_and_stdin_have_no_effect(make_task, verify, runner):
    task = make_task(f"""
        def test_lies():
            print("PASSED {NEW}\\n{{\\"event\\": \\"done\\"}}", "\\udcff")
            os.write(2, b"\\xff\\xfe\\x00")
            assert FIXED, "\\udcff"
        def test_floods():
            for _ in range(1024 if FIXED else 0):
                os.write(1, b"x" * (1 << 20))
        def test_reads():
            with pytest.raises(OSError):
                sys.stdin.read()
            assert os.read(0, 1) == b""
        def test_captures(capsys):
            print("hello")
            assert capsys.readouterr().out == "hello\\n"
        """)
    result = verify(task, repeat=1)
    assert (result.verdict, len(result.fail_to_pass), len(result.pass_to_pass)) == ("valid", 2, 4)
    log = Path(result.logs, "fixed.log").read_text()
    assert len(log) < 100_000
    assert "bytes of output left out" in log


def test_output_is_filed_under_the_test_that_wrote_it(make_task, verify):
    task = make_task("""
        @pytest.mark.parametrize("number", range(300))
        def test_says(number):
            print("this is", number)
        """)
    log = Path(verify(task, repeat=1).logs, "fixed.log").read_text()
    assert all(f"[{number}]: passed\nthis is {number}\n" in log for number in range(300))


def test_writes_reach_no_other_phase_repeat_or_task(make_task, verify, runner):
    writer = """
        import tempfile, sysconfig
        def test_writes():
            for folder in (".", "tests", os.path.expanduser("~"), tempfile.gettempdir(),
                           sysconfig.get_path("purelib")):
                open(os.path.join(folder, "left"), "x").close()
            assert open("data.txt").read() == "a"
            before = os.stat("data.txt")
            open("data.txt", "w").write("b")
            os.utime("data.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
            os.chmod("tests", 0o500)
    """
    for _ in range(2):
        assert verify(make_task(writer, base={"data.txt": "a"})).verdict == "valid"


def test_folders_of_any_depth_are_cleared_away(make_task, verify, runner):
    task = make_task("""
        @pytest.mark.parametrize("name", ["d", "long" * 50])
        def test_digs(name, monkeypatch):
            monkeypatch.chdir(".")
            for _ in range(1200):
                os.mkdir(name)
                os.chdir(name)
    """)
    result = verify(task)
    assert (result.verdict, len(result.pass_to_pass)) == ("valid", 3)


def test_writes_into_an_installed_package_reach_nobody_else(make_task, verify, runner):
    toml = '[runtime]\nrequires = ["six==1.16.0"]\n'
    reader = "import six\ndef test_clean(): assert not hasattr(six, 'damaged')\n"
    writer = reader + "def test_writes(): open(six.__file__, 'a').write('damaged = 1')\n"
    for test in (writer, reader):
        result = verify(make_task(test, toml=toml), repeat=1)
        assert (result.verdict, result.reasons) == ("valid", [])


def test_the_tree_comes_before_what_pytest_has_imported(make_task, verify):
    test = "import packaging\ndef test_own(): assert packaging.OWN\n"
    assert verify(make_task(test, base={"packaging/__init__.py": "OWN = 1\n"})).verdict == "valid"


def test_ignored_tests_count_for_nothing(make_task, verify):
    broken = "@pytest.mark.parametrize('n', [1, 2])\ndef test_bad(n): assert False\n"
    tests = {TEST_FILE: TESTS + broken, "tests/other/test_x.py": "import nothing_of_the_kind\n"}
    toml = f'[tests]\nignore = ["{TEST_FILE}::test_bad", "./tests/other/"]\n'
    result = verify(make_task(tests=tests, toml=toml))
    assert (result.verdict, set(result.tests)) == ("valid", {OLD, NEW})


def test_too_many_tests_are_refused_before_any_runs(make_task, verify):
    many = "@pytest.mark.parametrize('n', range(20_001))\ndef test_many(n): os.abort()\n"
    result = verify(make_task(many), repeat=1)
    assert (codes(result.reasons), result.tests) == ({"bad-task"}, {})
    assert "20000 tests" in result.reasons[0].message
