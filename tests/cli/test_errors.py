"""A wrong path is explained in words, whichever command meets it."""

import pytest

from support import cli, write_files
from support.clones import Clone


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ("report absent --format json --out -", "absent does not exist."),
        ("report file --format json --out clone", "clone is a folder."),
        ("report file/x --format json --out -", "file/x has a file where a folder is needed."),
        ("add clone --commit HEAD --into out --instruction absent", "absent does not exist."),
        ("mine clone --into file --runner local", "file is in the way"),
    ],
)
def test_a_wrong_path_is_named_with_its_fault(tmp_path, call, said):
    Clone(tmp_path / "clone").fix()
    write_files(tmp_path, {"file": '{"tasks": []}'})
    done = cli(*call.split(), cwd=tmp_path)
    assert (done.returncode, f"swe-tasks: {said}" in done.stderr) == (2, True), done.stderr
