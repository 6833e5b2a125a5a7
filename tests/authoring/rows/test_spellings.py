"""The names under which datasets publish tests."""

import pytest

from swe_tasks.authoring.rows.spellings import PublishedNames

FILE = "tests/io/test_read.py"
SOURCE = b'''
class Base:
    def test_empty(self):
        """
        Reads an empty file.
        And says so.
        """
class ReadTest(Base):
    def test_one(self): ...
'''
TESTS = [
    "test_words[a b]",
    "test_words[a c]",
    "test_colour[10m]",
    "test_path[/etc/hosts]",
    "test_one",
    "ReadTest::test_one",
    "ReadTest::test_empty",
]


@pytest.mark.parametrize(
    ("published", "found"),
    [
        (f"{FILE}::test_words[a b]", ["test_words[a b]"]),
        (f"{FILE}::test_words[a", ["test_words[a b]", "test_words[a c]"]),
        (f"{FILE}::test_colour%5B10m]", ["test_colour[10m]"]),
        (f"{FILE}::test_path[/hosts]", ["test_path[/etc/hosts]"]),
        (f"{FILE}::ReadTest::()::test_one", ["ReadTest::test_one"]),
        ("test_one", ["test_one", "ReadTest::test_one"]),
        ("test_one (io.test_read.ReadTest)", ["ReadTest::test_one"]),
        ("test_one (tests.io.test_read.ReadTest.test_one)", ["ReadTest::test_one"]),
        ("Reads an empty file.", ["ReadTest::test_empty"]),
        ("test_one (other.test_read.ReadTest)", []),
        ("tests/test_other.py::test_one", []),
        (f"{FILE}::test_words", []),
        ("", []),
    ],
)
def test_a_name_finds_its_tests_and_no_others(published, found):
    names = PublishedNames([f"{FILE}::{test}" for test in TESTS], {FILE: SOURCE}.get)
    assert names.find(published) == [f"{FILE}::{test}" for test in found]
