"""Code that was read ahead is used only for the very source that it came from."""

import importlib
import os
import sys

import pytest

from swe_tasks.harness.worker import module_code


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A package that has been read ahead, and is imported through a folder of links."""
    installed, view = tmp_path / "site/ahead", tmp_path / "view/ahead"
    (installed / "__pycache__").mkdir(parents=True)
    view.mkdir(parents=True)
    (installed / "__init__.py").write_text("def value(): return 1\n")
    (view / "__init__.py").symlink_to(installed / "__init__.py")
    monkeypatch.setattr(module_code, "_codes", {})
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(view.parent)
    module_code.read_ahead(str(installed), str(view))
    yield view / "__init__.py"
    sys.modules.pop("ahead", None)


def imported():
    with module_code.using_what_was_read():
        return importlib.import_module("ahead").value


def test_an_unchanged_module_runs_under_its_own_path(package):
    [code] = module_code._codes.values()
    function = imported()
    assert any(function.__code__ is constant for constant in code.co_consts)
    assert (function(), function.__code__.co_filename) == (1, str(package))


def test_a_patched_module_of_the_same_size_and_time_is_read_again(package):
    info = package.stat()
    package.unlink()
    package.write_text("def value(): return 2\n")
    os.utime(package, ns=(info.st_atime_ns, info.st_mtime_ns))
    assert imported()() == 2
