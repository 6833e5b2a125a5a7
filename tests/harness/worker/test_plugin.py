"""A project's own pytest set-up works as under plain pytest."""

import pytest

from support import BUGGY, FIXED, NEW, OLD, TEST_FILE, TESTS, codes

OTHER = {"tests/test_other.py": "def test_it(): pass\n"}
FAILS = "def test_bad(): assert False\n"
TWO_CLASSES = """
import shutil, tempfile
FOLDER = tempfile.mkdtemp()
def tearDownModule(): shutil.rmtree(FOLDER)
class TestA:
    def test_it(self): assert os.path.isdir(FOLDER)
class TestB(TestA): pass
"""
BY_FIXTURE = TWO_CLASSES.replace(
    "def tearDownModule():", "@pytest.fixture(scope='session', autouse=True)\ndef clean(): yield;"
)
STUB = (
    "from unittest import mock\nsys.modules['numpy'] = mock.MagicMock(ndarray=list, bool_=bool)\n"
)
HOOKS = """
import os
def pytest_sessionstart(): os.mkdir("scratch")
def pytest_sessionfinish(): os.rmdir("scratch")
"""
AT_EXIT = "import atexit, os\nos.mkdir('scratch')\natexit.register(os.rmdir, 'scratch')\n"
STRICT = "[pytest]\naddopts = -p no:cacheprovider\nfilterwarnings = error:Unknown config\n"


def script(text):
    return {"tests/test.sh": text}


@pytest.mark.parametrize(
    "options",
    [
        {"more": TWO_CLASSES},
        {"base": {"conftest.py": HOOKS, **OTHER}, "files": script("pytest tests")},
        {"base": {"conftest.py": AT_EXIT, **OTHER}, "files": script("pytest tests")},
        {"base": {"pytest.ini": STRICT}},
        {"base": {"conftest.py": "def pytest_runtest_protocol(item): item.module.stats"}},
        {"base": {"resource.py": "X = 1"}, "more": "from resource import X"},
        {"more": "def test_group(): os.setpgid(0, 0)"},
        {"more": FAILS, "files": script("cd tests; pytest --deselect test_stats.py::test_bad")},
        {
            "base": {"conftest.py": "import absent"},
            "files": script("pytest --confcutdir=tests tests"),
        },
        {
            "base": {"tests/__init__.py": "\n"},
            "more": FAILS,
            "files": script("pytest --pyargs tests.test_stats::test_{old,new}"),
        },
        {
            "base": {"gpu/conftest.py": "import absent"},
            "files": script(f"pytest tests; pytest gpu; pytest {TEST_FILE}::test_gone"),
            "toml": f"[tests]\nignore = ['gpu', '{TEST_FILE}::test_gone']",
        },
        {
            "base": {"db.py": "def test_connection(host): pass\n"},
            "files": script("pytest --doctest-modules"),
        },
        {"more": BY_FIXTURE},
        {
            "base": {
                "conftest.py": "import absent",
                "tests/tox.ini": "[pytest]\naddopts = --deselect test_stats.py::test_bad",
            },
            "more": FAILS,
        },
        {"more": STUB},
        {"files": script("pytest -p no:terminal")},
        {
            "base": {"setup.cfg": "\n", "conftest.py": "import absent"},
            "files": script("cd tests; pytest"),
        },
    ],
    ids=[
        *("a module's teardown", "session hooks", "atexit", "no cache plugin", "a narrow hook"),
        *("a module named like Python's", "a process group", "another root", "its own confcutdir"),
        *("pyargs", "ignored faults", "sources searched for doctests"),
        *("a fixture's teardown", "a root of its own", "a stub for numpy"),
        *("no terminal", "a conftest above the root"),
    ],
)
def test_it_is_valid(make_task, verify, options):
    result = verify(make_task(**options), repeat=1)
    assert (result.reasons, result.warnings) == ([], [])
    assert (result.fail_to_pass, OLD in result.pass_to_pass) == ([NEW], True)


SILENCED = """
from unittest import mock
class TestQuiet(unittest.TestCase):
    @classmethod
    def setUpClass(cls): cls.enterClassContext(mock.patch("socket.socket.sendall"))
    def test_a(self): self.fail()
    def test_b(self): pass
"""
RENAMED = """
import threading, uuid
threading.Thread(target=time.sleep, args=[99], daemon=True).start()
class TestLater:
    @pytest.mark.parametrize("name", [uuid.uuid4().hex])
    def test_it(self, name): assert False
"""
SAME_ID = """
def pytest_collection_modifyitems(items):
    for item in items:
        item._nodeid = item.nodeid.replace("test_bad", "test_old")
"""


@pytest.mark.parametrize(
    "options",
    [
        {"more": SILENCED},
        {"more": RENAMED},
        {"more": FAILS, "base": {"conftest.py": SAME_ID}},
        {"more": "def test_it(): pytest.fail('Unexpected success of a login', pytrace=False)"},
        {"tests": {TEST_FILE: TESTS, "tests/check_more.py": FAILS}},
        {"tests": {TEST_FILE: TESTS, "tests/more_tests.py": FAILS}},
        {
            "base": {"gpu/test_it.py": FAILS},
            "files": script("pytest tests; pytest --ignore gpu --no-such-option"),
            "toml": "[tests]\nignore = ['gpu']",
        },
        {
            "base": {"pytest.ini": "[pytest]\npython_files = tests/*.py", "tests/a/b.py": FAILS},
            "files": script("pytest --doctest-modules"),
        },
        {"files": script("set -e; pytest | grep passed; pytest tests/test_more.py")},
        {
            "more": "import warnings\ndef test_it(): warnings.warn('old')",
            "files": script("python -W error -m pytest"),
        },
    ],
    ids=[
        *("a mocked socket", "ids that change", "one id for two", "a message like unittest's"),
        *(
            "check_*.py",
            "*_tests.py",
            "a call that names only what is ignored",
            "a pattern across folders",
            "a script that stops",
            "-W error",
        ),
    ],
)
def test_no_failure_is_lost(make_task, verify, options):
    result = verify(make_task(**options), repeat=1)
    assert (result.verdict, "still-failing" in codes(result.reasons)) == ("invalid", True)


def test_a_file_of_base_classes_is_not_run_by_itself(make_task, verify):
    shared = "class TestShared:\n    def test_it(self): assert self.size\n"
    heir = "import shared_tests\nclass TestSized(shared_tests.TestShared): size = 1\n"
    task = make_task(tests={TEST_FILE: TESTS + heir, "tests/shared_tests.py": shared})
    assert verify(task, repeat=1).verdict == "valid"


def test_an_id_that_the_base_lacks_does_not_fail_the_others(make_task, verify):
    task = make_task(
        "@pytest.mark.parametrize('size', stats.SIZES)\ndef test_size(size): pass\n",
        base={"stats.py": f"{BUGGY}SIZES = [1]\n"},
        solution={"stats.py": f"{FIXED}SIZES = [1, 2]\n"},
        files=script(f"pytest {OLD} {NEW} '{TEST_FILE}::test_size[2]'"),
    )
    result = verify(task, repeat=1)
    assert (result.fail_to_pass, result.pass_to_pass) == ([NEW], [OLD])
    assert result.tests[f"{TEST_FILE}::test_size[2]"].base == ["missing"]


def test_a_broken_conftest_fails_only_what_its_call_names(make_task, verify):
    skipped = "import pytest\npytest.importorskip('extra')\ndef test_it(): pass\n"
    task = make_task(
        tests={
            TEST_FILE: TESTS,
            "tests/test_skipped.py": skipped,
            "more/conftest.py": "import extra",
            "more/test_more.py": "def test_it(): pass",
        },
        solution={"stats.py": FIXED, "extra.py": "\n"},
        files=script("pytest more; pytest tests"),
    )
    assert verify(task, repeat=1).fail_to_pass == ["more/test_more.py::test_it", NEW]


def test_ids_hold_no_path_of_the_sandbox(make_task, verify):
    result = verify(make_task("@pytest.mark.parametrize('f', [__file__])\ndef test_it(f): pass"))
    assert result.pass_to_pass == [OLD, f"{TEST_FILE}::test_it[{TEST_FILE}]"]


def test_ids_hold_no_home_or_temporary_folder(make_task, verify, runner):
    test = """
        import tempfile
        PLACES = [os.path.expanduser("~/a"), tempfile.gettempdir(), sys.executable]
        PLACES.append(os.getcwd() + "/b")
        @pytest.mark.parametrize("place", PLACES)
        def test_it(place): pass
    """
    ids = ["~/a", "$TMPDIR", "$SANDBOX/run/venv/bin/python", "b"]
    assert verify(make_task(test)).pass_to_pass[1:] == [f"{TEST_FILE}::test_it[{id}]" for id in ids]


def test_ids_that_change_count_for_nothing_even_beside_a_crash(make_task, verify):
    test = """
        import uuid
        def test_crashes(): FIXED or os.abort()
        @pytest.mark.parametrize("name", [uuid.uuid4().hex, uuid.uuid4().hex])
        def test_it(name): FIXED or os.abort()
        setattr(sys.modules[__name__], f"test_{uuid.uuid4().hex}", lambda: None)
    """
    result = verify(make_task(test))
    assert (result.verdict, codes(result.warnings)) == ("valid", {"unstable-id"})
    assert (len(result.fail_to_pass), result.pass_to_pass) == (2, [OLD])


def test_a_test_that_a_plugin_retries_has_its_last_outcome(make_task, verify):
    test = "TRIES = []\n@pytest.mark.flaky(reruns=1)\ndef test_it(): TRIES.append(1); TRIES[1]\n"
    task = make_task(test, toml="[runtime]\nrequires = ['pytest-rerunfailures']\n")
    assert verify(task, repeat=1).pass_to_pass == [OLD, f"{TEST_FILE}::test_it"]
