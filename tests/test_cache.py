"""The cache's entries appear whole or not at all."""

import pytest

from support import write_files
from swe_tasks import cache
from swe_tasks.task.lock import Lock


def test_an_entry_whose_making_fails_does_not_appear():
    target = cache.path("results", "entry.json")
    with pytest.raises(RuntimeError), cache.creating(target) as partial:
        partial.write_text("half")
        raise RuntimeError
    assert not target.exists()
    assert not partial.exists()


def test_an_absent_or_damaged_entry_reads_as_none():
    target = cache.path("results", "entry.json")
    assert cache.read(target, Lock) is None
    cache.write(target, '{"origin": ')
    assert cache.read(target, Lock) is None
    cache.write(target, '{"origin": "a==1"}')
    assert cache.read(target, Lock) == Lock(origin="a==1")


def test_a_sweep_removes_only_the_folders_that_no_process_holds():
    with cache.scratch() as in_use:
        abandoned = cache.root() / "tmp" / "abandoned"
        abandoned.mkdir()
        abandoned.with_suffix(".lock").touch()
        cache.sweep()
        assert in_use.exists()
        assert not abandoned.exists()


def test_an_entry_is_checked_once_until_it_changes():
    target, checked = cache.path("wheels", "entry"), []

    def check(file):
        checked.append(file.read_text())
        return checked[-1] == "whole"

    assert not cache.is_whole(target, check)
    cache.write(target, "whole")
    assert [cache.is_whole(target, check), cache.is_whole(target, check)] == [True, True]
    target.write_text("who")
    assert not cache.is_whole(target, check)
    assert checked == ["whole", "who"]


@pytest.mark.parametrize(
    ("change", "counts"),
    [
        ({"a.py": "edited"}, True),
        ({"a.py": None, "b.py": "source"}, True),
        ({"profiles/operators.toml": ""}, True),
        ({"templates/test.sh.j2": ""}, True),
        ({"__pycache__/a.pyc": "", ".a.py.swp": "", "_bundled/tasks/a.py": ""}, False),
    ],
)
def test_every_file_of_the_package_is_in_its_hash(tmp_path, monkeypatch, change, counts):
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path)
    write_files(tmp_path, {"a.py": "source"})
    before = cache.source_hash.__wrapped__()
    write_files(tmp_path, change)
    assert (cache.source_hash.__wrapped__() != before) == counts
