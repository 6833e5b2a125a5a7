"""Where pytest is the project, the tree's own runs the tests."""

from support import write_files
from support.jobs import make_job
from swe_tasks.harness.contract.files import File
from swe_tasks.harness.contract.job import ProjectConfig
from swe_tasks.harness.workspace.sources import Sources

# It stands for a copy of pytest's source: the installed modules, under a package of the tree.
PACKAGE = """\
import sys
from importlib.machinery import PathFinder
_installed = [path for path in sys.path if path.endswith("/site")]
__path__ = PathFinder.find_spec("_pytest", _installed).submodule_search_locations
from ._version import version as __version__, version_tuple
ANSWER = {}
"""
TESTS = """
    import _pytest

    INNER = "import _pytest\\ndef test_it(): assert _pytest.ANSWER == 42"

    def test_old(): assert _pytest.ANSWER > 0
    def test_here(): assert _pytest.ANSWER == 42
    def test_in_process(pytester):
        pytester.makepyfile(INNER)
        pytester.runpytest_inprocess().assert_outcomes(passed=1)
    def test_in_a_subprocess(pytester):
        pytester.makepyfile(INNER)
        pytester.runpytest_subprocess().assert_outcomes(passed=1)
"""


def test_a_patch_to_pytest_takes_effect(make_task, verify):
    task = make_task(
        base={"_pytest/__init__.py": PACKAGE.format(41)},
        tests={"testing/test_it.py": TESTS},
        solution={"_pytest/__init__.py": PACKAGE.format(42)},
        files={"tests/test.sh": "pytest -p pytester testing"},
    )
    result = verify(task, repeat=1)
    assert result.verdict == "valid"
    assert [test.partition("::")[2] for test in result.fail_to_pass] == [
        "test_here",
        "test_in_process",
        "test_in_a_subprocess",
    ]


def sources(site, base, changes):
    write_files(site, {"pytest/__init__.py": "", "_pytest/__init__.py": ""})
    project = ProjectConfig(import_paths=["src"])
    base = dict.fromkeys(base, File.of(""))
    return Sources(make_job(base=base, changes=changes, project=project), site, None)


def test_a_patch_cannot_bring_its_own_pytest(tmp_path):
    added = dict.fromkeys(["src/_pytest/__init__.py", "pytest.py"], File.of(""))
    found = sources(tmp_path, ["stats.py", "vendor/pluggy/__init__.py"], added)
    assert (found.changes, found.holds_pytest([])) == ({}, False)


def test_the_trees_module_may_become_a_package(tmp_path):
    changes = {"src/pytest.py": None, "src/pytest/__init__.py": File.of("")}
    found = sources(tmp_path, ["src/pytest.py", "src/_pytest/__init__.py"], changes)
    assert (found.changes, found.deleted_but_installed()) == (changes, set())
    assert found.holds_pytest([])
