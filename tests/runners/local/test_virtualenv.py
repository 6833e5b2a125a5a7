"""What makes an installed environment count as changed, so that it is built again."""

import os
import shutil

import pytest

from support.limits import cut_short
from support.wheels import cache_tiny_wheel
from swe_tasks.errors import MachineError
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.local import virtualenv


@pytest.fixture
def venv(tmp_path):
    return virtualenv.VirtualEnv(Environment("some", (cache_tiny_wheel(tmp_path),)))


def is_intact(venv):
    return venv.is_intact(venv.install_stamp())


def test_each_part_of_an_installation_counts(venv, monkeypatch):
    venv.install()
    for pattern in ("tiny.py", "tiny.*.pyc", "pyvenv.cfg"):
        [file] = venv.folder.rglob(pattern)
        data, info = file.read_bytes(), file.stat()
        times = (info.st_atime_ns, info.st_mtime_ns)
        assert is_intact(venv)
        cut_short(file)
        assert not is_intact(venv)
        os.utime(file, ns=times)  # as after a crash
        assert not is_intact(venv)
        file.write_bytes(data)
        os.utime(file, ns=times)
    assert is_intact(venv)
    monkeypatch.setattr(virtualenv, "_INSTALL_OPTIONS", ("--another-way",))
    monkeypatch.setattr(virtualenv, "_last_intact", {})  # as in a later release's process
    assert not is_intact(venv)


def test_bytecode_that_is_added_later_counts_only_if_it_is_cut_short(venv):
    venv.install()
    [installed] = venv.folder.rglob("tiny.*.pyc")
    added = shutil.copy(installed, installed.with_suffix(".opt-1.pyc"))
    later = (venv.folder / "fingerprint").stat().st_mtime + 1
    os.utime(added, (later, later))
    assert is_intact(venv)
    cut_short(added)
    os.utime(added, (later, later))
    assert not is_intact(venv)


def test_bytecode_that_a_full_disk_cuts_short_is_never_kept(venv, monkeypatch):
    def fill_disk(folder):
        cut_short(next(folder.rglob("tiny.*.pyc")))

    monkeypatch.setattr(virtualenv, "_cache_pytest_plugins", fill_disk)
    with pytest.raises(MachineError, match="free disk space"):
        venv.install()
    assert not venv.folder.exists()


def test_a_machine_without_find_notices_a_change_too(venv, monkeypatch):
    venv.install()
    monkeypatch.setattr(virtualenv, "_change_times", lambda folder: b"")
    assert is_intact(venv)
    cut_short(next(venv.folder.rglob("tiny.py")))
    assert not is_intact(venv)
