from pathlib import Path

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
