"""Whether a test patch changes a test."""

import pytest

from swe_tasks.harness.contract.files import File
from swe_tasks.task.changed_tests import is_unchanged

MODULE = """\
from stats import mean
import pytest
CASES = [1]
OTHER = 1

@pytest.fixture
def values():
    return [2]

@pytest.mark.parametrize("case", CASES)
def test_loose(case, values):
    assert mean(values) == case

class Base(OpTest):
    shape = [3]
    def setUp(self):
        self.size = 4
    def test_own(self):
        assert self.size == 5

class TestChild(Base):
    pass
"""
LOOSE, OWN, INHERITED = "test_loose[a::b]", "TestChild::test_own", "TestChild::test_elsewhere"


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("OTHER = 1", "OTHER = 2  # and a comment", []),
        ("import mean", "import mean, median", []),
        ("    pass", "    def test_added(self): ...", []),
        ("from stats", "from other", [LOOSE]),
        ("== case", "!= case", [LOOSE]),
        ("CASES = [1]", "CASES = [1]\nCASES.append(2)", [LOOSE]),
        ("[2]", "[2, 2]", [LOOSE]),
        ("== 5", "== 6", [OWN]),
        ("[3]", "[0]", [INHERITED]),
        ("= 4", "= 0", [OWN, INHERITED]),
        ("(OpTest)", "(Other)", [OWN, INHERITED]),
        ("OTHER = 1", "@pytest.fixture(autouse=True)\ndef mode(): ...", [LOOSE, OWN, INHERITED]),
        ("OTHER = 1", "OTHER = (", [LOOSE, OWN, INHERITED]),
    ],
)
def test_a_test_changes_with_what_it_uses(old, new, changed):
    before, after = File.of(MODULE), File.of(MODULE.replace(old, new))
    assert [n for n in (LOOSE, OWN, INHERITED) if not is_unchanged(n, before, after)] == changed


@pytest.mark.parametrize("name", ["", "test_added", "TestAdded::test_own"])
def test_a_whole_file_or_a_new_test_is_not_unchanged(name):
    more = "def test_added(): ...\nclass TestAdded(Base): ...\n"
    assert not is_unchanged(name, File.of(MODULE), File.of(MODULE + more))
