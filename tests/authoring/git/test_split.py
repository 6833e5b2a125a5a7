"""Who uses a file decides which patch it goes into."""

import pytest

from support import BUGGY, FIXED, TEST_FILE
from support.clones import NEW_TEST, OLD_TESTS, Clone
from swe_tasks.authoring.git.history import open_history
from swe_tasks.authoring.git.repository import open_repo
from swe_tasks.authoring.git.split import split

PACKAGE = {"web/__init__.py": ""}
HERE = "Path(__file__).parent"


@pytest.fixture
def split_fix(tmp_path):
    """Split a fix that changes `changed` too, and whose test file holds the line `test`."""

    def run(changed, test="", base=None):
        clone = Clone(tmp_path / "stats", base)
        source = (base or {}).get("stats.py", BUGGY).replace(BUGGY, FIXED)
        files = {"stats.py": source, TEST_FILE: f"{OLD_TESTS}{NEW_TEST}{test}\n"}
        clone.fix(files=files | dict.fromkeys(changed, "x = 2\n"))
        with open_history(str(clone)) as history, open_repo(clone.folder) as repo:
            return split(repo, history.commit("HEAD"))

    return run


def source(line):
    return {"stats.py": f"{BUGGY}{line}\n"}


def role(files, path):
    for name in ("tests", "unclaimed", "disputed"):
        if path in getattr(files, name):
            return name
    return "solution"


@pytest.mark.parametrize(
    ("path", "test", "base"),
    [
        ("test-data/in.txt", "open('test-data/in.txt')", {}),
        ("cases/a/in.txt", "glob.glob('cases/*/*.txt')", {}),
        ("cases/in.txt", "os.listdir('cases')", {}),
        ("cases/in.txt", f"({HERE}.parent / 'cases').rglob('*')", {}),
        ("golden/a.md", "os.path.join(ROOT, 'golden', name + '.md')", {"golden/a.md": "old"}),
        ("in_3.csv", "open(f'in_{number}.csv')", {}),
        ("cases/in.txt", "", {"conftest.py": "CASES_DIR = 'cases'\n"}),
        ("cases/in.txt", "import helpers", {"helpers.py": "open('cases/' + name)\n"}),
        ("cases/in.txt", "Path('cases')", {"scripts/renew.py": "Path('cases')\n"}),
        ("cases/in.txt", "Path('cases')", {"MANIFEST.in": "include cases/in.txt\n"}),
        ("cases/config.json", "Path('cases')", source("open(folder / 'config.json')")),
        ("data/in.txt", "Path('data')", source("options['data']")),
        ("data/in.txt", "open('data/in.txt')", source(f"{HERE} / 'data' / 'units.txt'")),
        ("web/golden/a.txt", "open('web/golden/a.txt')", PACKAGE),
        ("web/test-data/a.txt", "Path('test-data')", {"web/__init__.py": "HERE = __file__\n"}),
        ("examples/bad.py", "os.path.join(ROOT, 'examples', name)", {}),
        ("helpers.py", "from helpers import x", {}),
        ("testutils/io.py", "import testutils", {"testutils/__init__.py": "from . import io\n"}),
        ("tools/fakes.py", "pytest_plugins = ['tools.fakes']", {"tools/fakes.py": ""}),
        ("testing/io.py", "import testing.io", {}),
        ("web/tests/io.py", "import web.tests.io", PACKAGE),
        ("web/test/io.py", "import web.test.io", {**PACKAGE, "web/test/test_a.py": OLD_TESTS}),
        ("tests/io.py", "", {"benchmarks/run.py": "import tests.io\n"}),
    ],
)
def test_what_only_the_tests_use_goes_with_them(split_fix, path, test, base):
    files = split_fix([path], test, base)
    assert (role(files, path), files.source_paths) == ("tests", [])


@pytest.mark.parametrize(
    ("path", "test", "base"),
    [
        ("limits.json", "open('limits.json')", source(f"{HERE} / 'limits.json'")),
        ("stats.json", "", source("Path(__file__).with_suffix('.json')")),
        ("locale/de.json", "load('de.json')", source("open(f'locale/{name}.json')")),
        ("rules.csv", "", source("open('site.toml')") | {"site.toml": "rules = 'rules.csv'"}),
        ("web/templates/a.html", "render('a.html')", PACKAGE),
        ("spec/schema.json", "", source("open('spec/schema.json')")),
        ("web/extra.py", "import web.extra", PACKAGE),
        ("median.py", "import median", {"tests/test_median.py": ""}),
        ("median.py", "import median\ndef test_median_of_one(): ...", {}),
        ("units.py", "import units", {"units.py": ""}),
        ("helpers.py", "import helpers", source("import helpers")),
        ("helpers.py", "import helpers", {"setup.py": "setup(py_modules=['stats', 'helpers'])"}),
        ("scripts/report.py", "run('scripts/report.py')", {}),
        ("testing/io.py", "", source("from testing import io")),
        ("web/testing.py", "import web.testing", {**PACKAGE, "docs/api.md": "`web.testing`"}),
        ("test-requirements.txt", "open('test-requirements.txt')", {}),
        ("CHANGES.md", "", {}),
    ],
)
def test_what_the_source_uses_stays_in_the_solution(split_fix, path, test, base):
    assert role(split_fix([path], test, base), path) == "solution"


@pytest.mark.parametrize(
    ("path", "test", "base", "expected"),
    [
        ("cases/in.txt", "", {}, "unclaimed"),
        ("README.md", "open('README.md')", {}, "unclaimed"),
        ("shapes.py", "import shapes", {}, "disputed"),
        ("common.py", "import common", {"common.py": ""}, "disputed"),
        ("shapes/__init__.py", "import shapes", {}, "disputed"),
        ("web/_testing.py", "from web import _testing", PACKAGE, "disputed"),
        ("data/in.txt", "open('data/in.txt')", source("open('data/' + name)"), "disputed"),
    ],
)
def test_a_doubtful_file_is_left_to_a_run(split_fix, path, test, base, expected):
    assert role(split_fix([path], test, base), path) == expected


@pytest.mark.parametrize(
    ("path", "test", "base", "source_path"),
    [
        ("web/test/io.py", "", {"web/__init__.py": "from .test import io\n"}, "web/test"),
        ("web/test/io.py", "from web.test.io import x", PACKAGE, "web/test"),
        ("src/web/tests/io.py", "", {"src/web/__init__.py": "import web.tests"}, "src/web/tests"),
        ("test/io.py", "", source("import test.io"), "test"),
        (
            "web/test/io.py",
            "",
            {"web/__init__.py": "from .test import io\n", "web/test/test_io.py": OLD_TESTS},
            "web/test/io.py",
        ),
    ],
)
def test_source_may_be_named_like_tests(split_fix, path, test, base, source_path):
    files = split_fix([path], test, base)
    assert (path in files.solution, files.source_paths) == (True, [source_path])


def test_a_module_named_test_is_source_if_its_package_imports_it(tmp_path):
    base = {
        "web/__init__.py": "from .test import TestClient\n",
        "web/test.py": "class TestClient: 1",
    }
    clone = Clone(tmp_path / "stats", base)
    clone.fix(files={"web/test.py": "class TestClient: 2"})
    with open_history(str(clone)) as history, open_repo(clone.folder) as repo:
        assert split(repo, history.commit("HEAD")).tests == [TEST_FILE]
