"""What a graft takes from the store, on a tiny project with a real compiler."""

import shutil
from dataclasses import fields, replace

import pytest

from support.jobs import make_job
from support.limits import cut_short
from swe_tasks.harness.builds.graft import libraries, toolchain
from swe_tasks.harness.builds.overlay import Overlay
from swe_tasks.harness.contract.files import File
from swe_tasks.harness.contract.job import GraftConfig, ProjectConfig
from swe_tasks.harness.system.clock import PatchClock
from swe_tasks.harness.system.store import Store
from swe_tasks.harness.workspace.sources import Sources

CONFIG = GraftConfig(r".*\.cc", r"\.h$", "pkg/libpkg.so", [], [], {}, [], [], "never")
UNIT = {"a.cc": File.of("int f() { return 1; }\n")}


@pytest.fixture
def maker(tmp_path):
    def make(config=CONFIG, **job_fields):
        sources = Sources(make_job(**{"changes": UNIT, **job_fields}), tmp_path, None)
        store = Store(tmp_path / "store")
        return libraries.LibraryMaker(sources, Overlay(sources), config, store, PatchClock())

    return make


def names(maker):
    """Those of the record, of an object and of a library."""
    tools = maker._toolchain
    return [
        maker._record_name(),
        tools.object_name("a.cc", UNIT, with_precompiled=True),
        tools.library_name([], []),
    ]


@pytest.mark.parametrize("part", ["compiler_version", "_binutils_version", "_own_source"])
def test_the_tools_and_their_command_lines_are_in_every_name(maker, monkeypatch, part):
    before = names(maker())
    monkeypatch.setattr(toolchain, part, lambda: "another")
    assert set(before).isdisjoint(names(maker()))


@pytest.mark.parametrize("setting", [field.name for field in fields(GraftConfig)])
def test_each_setting_is_in_every_name(maker, setting):
    assert set(names(maker())).isdisjoint(names(maker(replace(CONFIG, **{setting: "x"}))))


@pytest.mark.parametrize(
    "file", ["builds/graft/plan.py", "builds/overlay.py", "contract/limits.py"]
)
def test_another_planner_loses_the_record_and_keeps_the_objects(maker, tmp_path, monkeypatch, file):
    copy = shutil.copytree(libraries._HARNESS, tmp_path / "harness")
    monkeypatch.setattr(libraries, "_HARNESS", copy)
    monkeypatch.setattr(libraries, "_harness_hash", libraries._harness_hash.__wrapped__)
    record, *others = names(maker())
    (copy / file).write_text("edited")
    assert names(maker())[0] != record
    assert names(maker())[1:] == others


@pytest.mark.parametrize(
    "change",
    [
        {"origin": "0.zip"},
        {"snapshot_is_runtime_wheel": True},
        {"base": {"a.h": File.of("")}},
        {"test_patch_files": {"a.h": File.of("")}},
        {"changes": {"a.cc": File.of("")}},
        {"project": ProjectConfig(layout={"src": "pkg"})},
        {"project": ProjectConfig(compiled="cc$")},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_input_of_the_plan_is_in_the_records_name(maker, change):
    assert names(maker())[0] != names(maker(**change))[0]


@pytest.mark.parametrize(("source", "counts"), [("", False), ('#include "table.py"\n', True)])
def test_python_counts_only_if_the_compiler_reads_it(maker, source, counts):
    changes = [{"a.cc": File.of(source), "table.py": File.of(text)} for text in "12"]
    first, second = (names(maker(changes=files))[0] for files in changes)
    assert (first != second) == counts


def test_each_input_of_a_call_is_in_its_products_name(maker, tmp_path):
    tools = maker()._toolchain
    products = [
        tools.object_name("a.cc", UNIT, with_precompiled=True),
        tools.object_name("a.cc", UNIT, with_precompiled=False),
        tools.object_name("b.cc", UNIT, with_precompiled=True),
        tools.object_name("a.cc", {**UNIT, "a.h": File.of("")}, with_precompiled=True),
        tools.library_name([tmp_path / "0.o"], ["f"]),
        tools.library_name([tmp_path / "1.o"], ["f"]),
        tools.library_name([tmp_path / "0.o"], ["g"]),
    ]
    assert len(set(products)) == len(products)


def test_a_lost_library_or_a_damaged_record_is_made_again(maker, tmp_path):
    maker()._toolchain.precompile()  # so that the first build is like the later ones
    first = maker().get(tmp_path)
    library = tmp_path / "store" / first.libraries["fixed"]
    library.unlink()
    assert maker().get(tmp_path) == first
    assert library.exists()
    cut_short(next(library.parent.glob("*.json")))
    assert maker().get(tmp_path) == first


def precompiled(tmp_path):
    return list((tmp_path / "store").glob("*.gch"))


def test_only_the_first_small_build_does_without_precompiled_headers(maker, tmp_path):
    assert maker().get(tmp_path).libraries["fixed"]
    assert not precompiled(tmp_path)
    assert maker(changes={"a.cc": File.of("int g() { return 2; }\n")}).get(tmp_path).libraries
    assert precompiled(tmp_path)


def test_a_first_build_accepts_a_source_that_leans_on_the_precompiled_headers(maker, tmp_path):
    config = replace(CONFIG, precompile=["vector"])
    leaning = {"a.cc": File.of("int f() { return std::vector<int>().size(); }\n")}
    assert maker(config, changes=leaning).get(tmp_path).libraries["fixed"]
