import os
from zipfile import ZipFile, ZipInfo

import pytest

from support import Executable, Link, write_files
from swe_tasks.harness.contract.files import EXECUTABLE, REGULAR, SYMLINK, File
from swe_tasks.harness.contract.paths import CHECKOUT_MTIME
from swe_tasks.harness.entry.checkout_diff import MAX_FILE_BYTES, find_edits

ORIGIN = {"a.py": "a", "b.py": "b", "replaced.py": "origin's"}
BASE = {"replaced.py": "base's"}


@pytest.fixture
def edits_after(tmp_path):
    """A function that writes files into a fresh checkout, and returns the edits found."""
    checkout = tmp_path / "checkout"
    write_files(checkout, ORIGIN | BASE)
    with ZipFile(tmp_path / "origin.zip", "w") as archive:
        for path, text in ORIGIN.items():
            member = ZipInfo(path)
            member.external_attr = REGULAR << 16
            archive.writestr(member, text)
            os.utime(checkout / path, (CHECKOUT_MTIME, CHECKOUT_MTIME))

    def find(files):
        write_files(checkout, files)
        with ZipFile(tmp_path / "origin.zip") as origin:
            return find_edits(checkout, origin, {path: File.of(BASE[path]) for path in BASE})

    return find


def test_a_file_that_is_saved_unchanged_is_no_edit(edits_after):
    assert edits_after({"a.py": "a", "__pycache__/a.pyc": ""}) == {}


def test_deletions_come_before_the_other_edits(edits_after):
    files = {"a.py": Executable("a"), "b.py": None, "link": Link("a.py"), "replaced.py": "origin's"}
    assert list(edits_after(files).items()) == [
        ("b.py", None),
        ("a.py", File.of("a", EXECUTABLE)),
        ("link", File.of("a.py", SYMLINK)),
        ("replaced.py", File.of("origin's")),
    ]


def test_a_link_that_leads_out_and_a_large_new_file_are_left_out(edits_after, capsys):
    large = bytes(MAX_FILE_BYTES + 1)
    assert list(edits_after({"out": Link("../origin.zip"), "core": large, "a.py": large})) == [
        "a.py"
    ]
    assert capsys.readouterr().err.count("is left out") == 2
