"""Generate awkward test suites from a seed, and read what the plain runners make of them."""

import os
import random
import re
import subprocess
import sys

# Tests read and write this, so most outcomes depend on all that has run before.
SHARED = "EVENTS = []\n"
SCOPES = ("function", "class", "module", "package", "session")
CHECKS = (
    "pass",
    "pass",
    "assert len(shared.EVENTS) % 2",
    "assert len(shared.EVENTS) % 3",
    "assert sum(map(len, shared.EVENTS)) % 4",
    "open('marks', 'a').write('x'); assert os.path.getsize('marks') % 3",
    "os.environ['MARKS'] = os.environ.get('MARKS', '') + 'x'; assert len(os.environ['MARKS']) % 3",
    "raise ValueError",
    "raise unittest.SkipTest('later')",
)
PYTEST_CHECKS = ("pytest.xfail()", "input()", "warnings.warn('old')", "assert sys.stdin.read()")
MARKS = (
    *[""] * 6,
    "@pytest.mark.skip",
    "@pytest.mark.skipif('len(shared.EVENTS) % 2')",
    "@pytest.mark.xfail",
    "@pytest.mark.filterwarnings('error')",
)
STAGES = (*["pass"] * 7, "assert len(shared.EVENTS) % 4", "raise unittest.SkipTest('no')")
HEAD = "import os, sys, unittest, warnings\nimport shared\nshared.EVENTS.append('import')\n"
SEVERITY = ["passed", "xpassed", "xfailed", "skipped", "failed", "error"]


def pytest_suite(seed):
    """Files with fixtures of every scope, parameters, marks and teardowns that fail."""
    chance = random.Random(seed)
    conftest = HEAD + "import pytest\n"
    for scope in SCOPES:
        for number in (0, 1):
            options = f"scope={scope!r}, autouse={chance.random() < 0.1}"
            if chance.random() < 0.2:
                options += ", params=[1, 2]"
            conftest += (
                f"@pytest.fixture({options})\ndef {scope}_{number}():\n"
                f"    shared.EVENTS.append('{scope}'); {chance.choice(STAGES[:-1])}\n"
                f"    yield\n    shared.EVENTS.append('end'); {chance.choice(STAGES[:-1])}\n"
            )
    files = {"shared.py": SHARED, "tests/conftest.py": conftest}
    files |= {"tests/__init__.py": "\n", "tests/inner/__init__.py": "\n"}
    for file in ("tests/test_a.py", "tests/inner/test_b.py", "tests/test_c.py"):
        text = HEAD + "import pytest\n"
        for group in range(chance.randint(2, 4)):
            kind = chance.choice(["functions", "class", "unittest"])
            if kind == "unittest":
                text += unittest_class(chance, group, with_subtests=False)
                continue
            indent = "    " if kind == "class" else ""
            text += f"class Test{group}:\n" if indent else ""
            for number in range(chance.randint(1, 3)):
                lines = pytest_test(chance, f"test_{group}_{number}", ["self"] if indent else [])
                text += "".join(f"{indent}{line}\n" for line in lines)
        files[file] = text
    return files


def pytest_test(chance, name, arguments):
    lines = [chance.choice(MARKS)]
    arguments += {f"{chance.choice(SCOPES)}_{chance.randint(0, 1)}": 0 for _ in range(2)}
    if chance.random() < 0.3:
        lines.append("@pytest.mark.parametrize('word', ['a', 'b c'])")
        arguments.append("word")
    check = chance.choice(CHECKS + PYTEST_CHECKS)
    return [
        *lines,
        f"def {name}({', '.join(arguments)}):",
        f"    shared.EVENTS.append('t'); {check}",
    ]


def unittest_suite(seed):
    """Files with set-ups, teardowns and clean-ups of tests, classes and modules."""
    chance = random.Random(seed)
    files = {"shared.py": SHARED, "tests/__init__.py": "\n", "tests/inner/__init__.py": "\n"}
    for file in ("tests/test_a.py", "tests/inner/test_b.py", "tests/test_c.py"):
        text = HEAD
        for name in ("setUpModule", "tearDownModule"):
            text += f"def {name}(): shared.EVENTS.append('module'); {chance.choice(STAGES[:-1])}\n"
        for group in chance.sample(range(9), chance.randint(2, 4)):  # unittest sorts them
            text += unittest_class(chance, group, with_subtests=True)
        files[file] = f"{text}if __name__ == '__main__':\n    unittest.main()\n"
    return files


def unittest_class(chance, number, *, with_subtests):
    text = "@unittest.skip('all')\n" if chance.random() < 0.1 else ""
    text += f"class Test{number}(unittest.TestCase):\n"
    for name in ("setUpClass", "tearDownClass", "setUp", "tearDown"):
        stage = chance.choice(STAGES if name.startswith("setUp") else STAGES[:-1])
        text += "    @classmethod\n" if name.endswith("Class") else ""
        text += f"    def {name}(self): shared.EVENTS.append('{name}'); {stage}\n"
    for test in chance.sample(range(9), chance.randint(1, 3)):
        text += "    @unittest.expectedFailure\n" if with_subtests and chance.random() < 0.1 else ""
        text += f"    def test_{test}(self):\n        shared.EVENTS.append('t')\n"
        if with_subtests and chance.random() < 0.2:
            text += f"        with self.subTest():\n            {chance.choice(CHECKS[:-1])}\n"
        text += f"        {chance.choice(CHECKS)}\n"
    return text


def run_plainly(folder, *arguments):
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": ".", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-B", *arguments],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return done.stdout + done.stderr


def keep_worst(outcomes, test, outcome):
    outcomes[test] = max(outcome, outcomes.get(test, "passed"), key=SEVERITY.index)


def plain_pytest(folder):
    """Each test's outcome, as `pytest -v` prints it."""
    words = {"XFAIL": "xfailed", "XPASS": "xpassed"}
    output = run_plainly(folder, "-m", "pytest", "-v", "--tb=no", "-rN", "tests")
    outcomes = {}
    pattern = r"(?m)^(tests/\S+::.*?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b"
    for test, word in re.findall(pattern, output):
        keep_worst(outcomes, test, words.get(word, word.lower()))
    return outcomes


# Prints what unittest's own result holds. A class's or a module's fixture is no test to unittest.
# Its outcome goes to the tests that a set-up has stopped, or to the last test before a teardown.
_UNITTEST = """
import runpy, sys, unittest

def leaves(suite):
    return [t for part in suite for t in (leaves(part) if hasattr(part, "_tests") else [part])]

def run(runner, suite):
    ids = [test.id() for test in leaves(suite)]
    result = suite.run(unittest.TestResult())
    lists = {"failed": result.failures + result.errors, "skipped": result.skipped,
             "xfailed": result.expectedFailures,
             "xpassed": [(test, "") for test in result.unexpectedSuccesses]}
    for test in ids:
        print("passed", test)
    for outcome, pairs in lists.items():
        for test, _ in pairs:
            name, _, owner = getattr(test, "test_case", test).id().partition(" ")
            members = [id for id in ids if id.startswith(owner.strip("()") + ".")]
            for id in {"set": members, "tea": members[-1:]}[name[:3]] if owner else [name]:
                print("error" if owner and outcome == "failed" else outcome, id)
    return result

unittest.TextTestRunner.run = run
if sys.argv[1] == "discover":
    unittest.main(module=None)
else:
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
"""


def plain_unittest(folder, target):
    """Each test's outcome under `python -m unittest discover`, or under `python FILE`."""
    outcomes = {}
    for line in run_plainly(folder, "-c", _UNITTEST, target).splitlines():
        outcome, name = line.split()
        module, test_class, method = name.rsplit(".", 2)
        file = target if module == "__main__" else f"{module.replace('.', '/')}.py"
        keep_worst(outcomes, f"{file}::{test_class}::{method}", outcome)
    return outcomes
