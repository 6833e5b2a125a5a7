"""`python FILE` and `python -m unittest` run the tests that they would run for real."""

import subprocess
import sys

import pytest

from support import FIXED, write_files

FILE = "tests/test_unit.py"
UNIT = """\
import doctest, sys, unittest
import stats

class TestStats(unittest.TestCase):
    def test_new(self): self.assertEqual(stats.mean([]), 0)
    def test_old(self): self.assertEqual(stats.mean([2]), 2)
"""
BAD = "import unittest\nclass TestBad(unittest.TestCase):\n    def test_it(self): self.fail()\n"
MAIN = "if __name__ == '__main__':\n    "
DOCTEST = '''
def documented():
    """
    >>> stats.mean([2])
    3
    """
def load_tests(loader, tests, pattern):
    tests.addTests(doctest.DocTestSuite(sys.modules[__name__]))
    return tests
'''
WITH_ARGUMENTS = """
class Sized(unittest.TestCase):
    def __init__(self, name="test_it", size=1):
        super().__init__(name)
        self.size = size
    def test_it(self): self.assertEqual(self.size, 1)
def load_tests(loader, tests, pattern):
    return unittest.TestSuite([tests, Sized(size=2), Sized(size=1)])
"""
ONLY_STATS = "def load_tests(loader, *_): return loader.loadTestsFromTestCase(TestStats)\n"
MODULE, SCRIPT = "python -m unittest tests.test_unit", f"python {FILE}"
DISCOVER = "python -m unittest discover"

# The script, what follows UNIT in its file, other files, and whether all passes with the solution.
CASES = {
    "load_tests adds": (MODULE, DOCTEST, {}, False),
    "load_tests adds to a script": (SCRIPT, f"{DOCTEST}{MAIN}unittest.main()", {}, False),
    "load_tests leaves out": (MODULE, BAD + ONLY_STATS, {}, True),
    "instances with arguments": (MODULE, WITH_ARGUMENTS, {}, False),
    "a module's clean-up": (
        MODULE,
        "def setUpModule(): unittest.addModuleCleanup(lambda: 1 / 0)",
        {},
        False,
    ),
    "a clean-up of what the import has made": (
        MODULE,
        "import os\nos.mkdir('made')\nunittest.addModuleCleanup(os.rmdir, 'made')\n"
        "class TestMade(unittest.TestCase):\n    def test_it(self): os.listdir('made')\n"
        "class TestMore(TestMade): pass",
        {},
        True,
    ),
    "-k with a dot": (f"{MODULE} -k TestStats -k TestBad.test_it", BAD, {}, False),
    "-k with a star": (f"{MODULE} -k '*TestStats.test_*'", BAD, {}, True),
    "no configuration": (MODULE, BAD, {"pytest.ini": "[pytest]\naddopts = -k Stats"}, False),
    "no conftest": (MODULE, "", {"conftest.py": "import absent"}, True),
    "discover in any package": (
        DISCOVER,
        "",
        {"tests/build/__init__.py": "\n", "tests/build/test_bad.py": BAD},
        False,
    ),
    "discover in a package's own file": (DISCOVER, "", {"more/__init__.py": BAD}, False),
    "discover only in packages": (DISCOVER, "", {"examples/test_bad.py": BAD}, True),
    "a default test": (SCRIPT, f"{BAD}{MAIN}unittest.main(defaultTest='TestStats')", {}, True),
    "a script's own arguments": (f"{SCRIPT} 3", f"{MAIN}sys.argv.pop(); unittest.main()", {}, True),
    "a module as a script": ("python -m tests.test_unit", f"{MAIN}unittest.main()", {}, True),
    "a suite of other files": (
        SCRIPT,
        f"{MAIN}suite = unittest.defaultTestLoader.discover('tests', top_level_dir='.')\n"
        "    sys.exit(not unittest.TextTestRunner().run(suite).wasSuccessful())",
        {"tests/test_bad.py": BAD},
        False,
    ),
    "classes of another file": (
        f"{MODULE} && python tests/run.py",
        "",
        {"tests/cases.py": BAD, "tests/run.py": f"from cases import *\n{MAIN}unittest.main()"},
        False,
    ),
    "pytest's options": (
        SCRIPT,
        f"{BAD}{MAIN}import pytest; sys.exit(pytest.main([__file__, '-k', 'Stats']))",
        {},
        True,
    ),
    "a script that starts pytest": (
        "python run.py",
        "",
        {"run.py": f"import pytest, sys\n{MAIN}sys.exit(pytest.main(['tests']))"},
        True,
    ),
    "a second call of pytest": (
        SCRIPT,
        f"{MAIN}import pytest\n"
        "    sys.exit(max(pytest.main([file]) for file in (__file__, 'tests/test_bad.py')))",
        {"tests/test_bad.py": BAD},
        False,
    ),
    "a second runner": (
        SCRIPT,
        f"{BAD}{MAIN}unittest.main(defaultTest='TestStats', exit=False)\n"
        "    sys.exit(not unittest.TextTestRunner().run(TestBad('test_it')).wasSuccessful())",
        {},
        False,
    ),
    "an F2P test in the second runner": (
        SCRIPT,
        f"{BAD}{MAIN}for name in ('test_old', 'test_new'):\n"
        "        result = unittest.TextTestRunner().run(TestStats(name))\n"
        "        print(len(result.failures) / result.testsRun)\n"
        "    print(result.separator1)",
        {},
        True,
    ),
    "a check after the tests": (
        SCRIPT,
        f"{MAIN}unittest.main(exit=False); assert stats.mean([2]) == 3",
        {},
        False,
    ),
    "a block that writes a file before each runner": (
        SCRIPT,
        "class TestMore(TestStats): pass\n"
        f"{MAIN}runner = unittest.TextTestRunner(open('report.txt', 'w'))\n"
        "    for case in (TestStats, TestMore): runner.run(case('test_new'))\n"
        "    runner.run(TestStats('test_old'))",
        {},
        True,
    ),
    "a script that writes as it is imported, before another call": (
        f"{SCRIPT} && python -m unittest tests.test_more",
        f"import os; os.makedirs('out', exist_ok=True)\n{MAIN}unittest.main()",
        {"tests/test_more.py": UNIT},
        True,
    ),
    "a script that can be imported only once": (
        SCRIPT,
        f"import os; os.mkdir('out')\n{MAIN}unittest.main(exit=False)",
        {},
        True,
    ),
    "a check of the fix after the tests": (
        SCRIPT,
        f"{MAIN}unittest.main(exit=False); assert 'not values' in open(stats.__file__).read()",
        {},
        True,
    ),
    "a block that ends the process": (
        SCRIPT,
        f"{MAIN}import os, pytest; os._exit(pytest.main([__file__]))",
        {},
        True,
    ),
    "tests that return their result": (
        SCRIPT,
        f"def test_it(): return stats.mean([2]) == 3\n{MAIN}sys.exit(not test_it())",
        {},
        False,
    ),
    "a sibling named like a module of the project": (
        MODULE,
        "from util import ANSWER",
        {"tests/__init__.py": None, "util.py": "ANSWER = 1", "tests/util.py": "\n"},
        True,
    ),
    "a relative import in a folder that is no package": (
        MODULE,
        "from . import util",
        {"tests/__init__.py": None, "tests/util.py": "\n"},
        True,
    ),
    "a module's name under discover": (
        f"{DISCOVER} -s tests",
        "assert __name__ == 'test_unit'",
        {},
        True,
    ),
    "a block that fails": (SCRIPT, f"{MAIN}sys.exit('wrong')", {}, False),
    "Python's flags": (
        "python -W error -bb -m unittest tests.test_unit",
        "class TestBytes(unittest.TestCase):\n    def test_it(self): str(b'')",
        {},
        False,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_is_that_of_a_real_run(make_task, verify, tmp_path, case):
    script, more, others, passes = CASES[case]
    files = {FILE: f"{UNIT}{more}\n", "tests/__init__.py": "\n", **others}
    write_files(tmp_path / "real", files | {"stats.py": FIXED})
    real = subprocess.run(
        ["bash", "-c", f'python() {{ "$0" "$@"; }}; {script}', sys.executable],
        cwd=tmp_path / "real",
        env={"PYTHONPATH": ".", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
    )
    assert (real.returncode == 0) == passes, real.stderr

    result = verify(make_task(tests=files, files={"tests/test.sh": script}), repeat=1)

    assert result.verdict == ("valid" if passes else "invalid")
    assert result.reasons[0].code == "still-failing" if result.reasons else result.fail_to_pass
