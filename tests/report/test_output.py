import os

import pytest

from support import ROOT, cli
from support.limits import limited
from swe_tasks.report.output import write_report

RESULTS = ROOT / "tests/release/v1/results/verify.json"


@pytest.mark.parametrize("earlier", [["report.html"], []])
def test_on_a_full_disk_all_stays_as_it_was(tmp_path, earlier):
    out = tmp_path / "report.html"
    if earlier:
        out.write_text("the earlier report")
    with limited("FSIZE", 2000):
        done = cli("report", RESULTS, "--format", "html", "--out", out)
    assert (done.returncode, os.listdir(tmp_path)) == (3, earlier)
    assert not earlier or out.read_text() == "the earlier report"


def test_a_link_and_its_files_mode_are_kept(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch(mode=0o600)
    link.symlink_to(file)
    write_report(link, "é")
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o600)
    assert file.read_bytes() == "é".encode()


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_report(tmp_path / "pipe", "a report")
        assert reader.read() == "a report"
