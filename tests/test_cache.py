"""The cache's entries appear whole or not at all."""

import pytest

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
