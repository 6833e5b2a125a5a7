from pathlib import Path

import pytest

from swe_tasks import cache, settings


def test_a_run_keeps_the_settings_that_it_started_with(monkeypatch, tmp_path):
    monkeypatch.setenv("SWE_TASKS_CACHE", str(tmp_path / "first"))
    settings.load()
    monkeypatch.setenv("SWE_TASKS_CACHE", str(tmp_path / "second"))
    assert cache.root() == tmp_path / "first"
    settings.load()
    assert cache.root() == tmp_path / "second"


def test_the_cache_may_be_named_relative_to_home_or_to_here(monkeypatch):
    monkeypatch.setenv("SWE_TASKS_CACHE", "~/kept")
    assert settings.load().cache_folder == Path.home() / "kept"
    monkeypatch.setenv("SWE_TASKS_CACHE", "kept")
    assert settings.load().cache_folder == Path.cwd() / "kept"


@pytest.mark.parametrize(
    ("texts", "size"),
    [
        (["2g", "2gb", "2GiB", "2 GB", "2Gi", " 2048m ", "2147483648", "2147483648b"], 2 << 30),
        (["1.5g", "1536M"], 1536 << 20),
        ([""], 8 << 30),
        (["plenty", "-1g", "g", "2gg", "2ib", "1,5g", "inf", "9" * 400], None),
    ],
)
def test_memory_is_read_as_docker_reads_it(monkeypatch, texts, size):
    for text in texts:
        monkeypatch.setenv("SWE_TASKS_MEMORY", text)
        assert settings.load().container_bytes == size, text
