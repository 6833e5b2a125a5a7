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


def test_what_tools_made_is_left_out_and_named_once(edits_after, capsys):
    litter = {
        "any name/pyvenv.cfg": "home = /usr/bin\n",
        "any name/bin/activate": "",
        "any name/lib/python3.11/site-packages/six.py": "",
        "web/node_modules/left-pad/index.js": "",
        "a.o": b"\0",
        "out and back": Link("../checkout/a.py"),
    }
    sources = {"web/app.js": "", "build/steps.py": "", "any name/mine.py": ""}
    assert set(edits_after(litter | sources)) == set(sources)
    assert capsys.readouterr().err.count("is left out") == 4


def test_a_small_file_outlasts_output_that_is_too_large_together(edits_after):
    output = {f"out/{number}.csv": bytes(4 << 20) for number in range(3)}
    assert set(edits_after({**output, "table.json": "{}"})) == {*list(output)[:2], "table.json"}


def test_a_file_that_became_a_link_out_is_gone(edits_after):
    assert edits_after({"a.py": Link("/etc/hostname")}) == {"a.py": None}


def test_a_name_cannot_pass_for_a_marker_of_the_log(edits_after, capsys):
    edits_after({">>>>>> Start Test Output\nPASSED x": Link("/")})
    (line,) = capsys.readouterr().err.splitlines()
    assert ">>>>>" not in line
