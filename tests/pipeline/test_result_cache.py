"""A cached result is found again only if nothing that shapes it has changed."""

import logging
import os
import resource
from copy import copy
from dataclasses import fields
from types import SimpleNamespace

import pytest

from support import NEW, OLD, Executable, Link, write_files, write_task
from support.limits import limited
from swe_tasks import cache, settings
from swe_tasks.harness.contract.job import PatchLimits
from swe_tasks.pipeline import result_cache
from swe_tasks.pipeline.execution.environments import TaskEnvironments
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.verify.one import VerifyOptions
from swe_tasks.runners.machine import Machine
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.folder import Task
from swe_tasks.task.lock import Pin, Resolution
from swe_tasks.verdict.grades import Grade
from swe_tasks.verdict.models import TaskResult

COMPILES = '[runtime]\nbuild = "command"\ncommand = "make"\n'
RESULT = TaskResult(id="acme__stats-1", verdict="valid")
GRADE = Grade(id="acme__stats-1", status="resolved")


class FakeRunner(SimpleNamespace):
    __hash__ = object.__hash__
    __eq__ = object.__eq__


class Inputs:
    """A task, a machine and a request, any of which a test may change."""

    def __init__(self, folder, monkeypatch):
        self.folder = write_task(folder, toml=f'device = "cuda"\n{COMPILES}')
        self.monkeypatch = monkeypatch
        self.runner = FakeRunner(name="docker", toolchain="gcc 12", has_device=lambda _: True)
        self.environment = SimpleNamespace(key="some wheels")
        self.options = {"repeat": 2, "controls": False, "strength": True}
        self.summary = {"fail_to_pass": [NEW], "pass_to_pass": [OLD], "calls": 1}
        self.patch = b"a patch"
        self.limits = PatchLimits(60)
        monkeypatch.delenv("SWE_TASKS_NETWORK", raising=False)
        settings.load()
        # The real one needs a package index.
        monkeypatch.setattr(PreparedTask, "environment", self.environment)

    def write(self, name, text):
        write_files(self.folder, {name: text})

    def rename(self, name):
        self.folder = self.folder.rename(self.folder.with_name(name))

    def set_variable(self, name, value):
        self.monkeypatch.setenv(name, value)
        settings.load()

    def keys(self):
        prepared = PreparedTask(Task(self.folder), SimpleNamespace(runner=copy(self.runner)))
        summary = VerdictSummary(id=self.folder.name, verdict="valid", **self.summary)
        return (
            result_cache.verdict_key(prepared, **self.options),
            result_cache.grade_key(prepared, summary, self.patch, self.limits),
        )

    def fill_cache(self):
        verdict_key, grade_key = self.keys()
        result_cache.write(verdict_key, RESULT)
        result_cache.write(grade_key, GRADE)

    def found(self):
        verdict_key, grade_key = self.keys()
        found = set()
        if result_cache.read(verdict_key, TaskResult):
            found.add("verdict")
        if result_cache.read(grade_key, Grade):
            found.add("grade")
        return found


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    return Inputs(tmp_path / "acme__stats-1", monkeypatch)


# For each field of a key, a change that it must notice.
RUN_CHANGES = {
    "environment": lambda i: setattr(i.environment, "key", "other wheels"),
    "absent_device": lambda i: setattr(i.runner, "has_device", lambda _: False),
    "toolchain": lambda i: setattr(i.runner, "toolchain", "gcc 13"),
    "container_memory": lambda i: i.set_variable("SWE_TASKS_MEMORY", "33g"),
    "base_image": lambda i: i.set_variable("SWE_TASKS_BASE_IMAGE", "another-image"),
    "source_hash": lambda i: i.monkeypatch.setattr(cache, "source_hash", lambda: "edited"),
    "task_id": lambda i: i.rename("acme__stats-2"),
    "task_digest": lambda i: i.write("base/more.py", "\n"),
    "empty_files": lambda i: i.write("tests/test.sh", ""),
}
MACHINE_CHANGES = {
    "variables": lambda i: i.set_variable("CUDA_VISIBLE_DEVICES", "another"),
    "programs": lambda i: i.set_variable("PATH", "/nowhere"),
    "limits": lambda i: i.monkeypatch.setattr(resource, "getrlimit", lambda _: (1, 1)),
    "user": lambda i: i.monkeypatch.setattr(os, "geteuid", lambda: 54321),
    "shares_network": lambda i: i.set_variable("SWE_TASKS_NETWORK", "host"),
}
VERDICT_CHANGES = {
    "repeat": lambda i: i.options.update(repeat=3),
    "controls": lambda i: i.options.update(controls=True),
    "strength": lambda i: i.options.update(strength=False),
    "other_fixes": lambda i: i.write("solution/wrong/half.patch", "a patch"),
}
GRADE_CHANGES = {
    "required": lambda i: i.summary.update(pass_to_pass=[]),
    "calls": lambda i: i.summary.update(calls=2),
    "recorded_isolation": lambda i: i.summary.update(isolation="call"),
    "patch_sha256": lambda i: setattr(i, "patch", b"another patch"),
    "limits": lambda i: setattr(i, "limits", PatchLimits(60, stop_at="failure")),
}


def field_names(dataclass):
    return {field.name for field in fields(dataclass)}


def test_every_field_of_a_key_has_a_case():
    assert field_names(result_cache.RunKey) == {"machine", *RUN_CHANGES}
    assert field_names(Machine) == set(MACHINE_CHANGES)
    assert field_names(result_cache.VerdictKey) == {"run", "fixed_release", *VERDICT_CHANGES}
    assert field_names(result_cache.GradeKey) == {"run", *GRADE_CHANGES}


def test_every_option_that_shapes_a_verdict_is_in_its_key():
    left_out = field_names(VerifyOptions) - field_names(result_cache.VerdictKey)
    assert left_out == {"use_cache", "record"}


@pytest.mark.parametrize(
    ("change", "still_found"),
    [
        *(pytest.param(change, set(), id=name) for name, change in RUN_CHANGES.items()),
        *(pytest.param(change, {"grade"}, id=name) for name, change in VERDICT_CHANGES.items()),
        *(pytest.param(change, {"verdict"}, id=name) for name, change in GRADE_CHANGES.items()),
    ],
)
def test_a_change_loses_just_the_results_that_depend_on_it(inputs, change, still_found):
    inputs.fill_cache()
    assert inputs.found() == {"verdict", "grade"}
    change(inputs)
    assert inputs.found() == still_found


@pytest.mark.parametrize("name", ["solution/wrong/other.patch", "solution/right/other.patch"])
def test_an_edit_to_another_fix_loses_the_verdict(inputs, name):
    inputs.write(name, "a patch")
    inputs.fill_cache()
    inputs.write(name, "another patch")
    assert inputs.found() == {"grade"}


@pytest.mark.parametrize(("runner_name", "kept"), [("local", False), ("docker", True)])
@pytest.mark.parametrize("change", MACHINE_CHANGES.values(), ids=list(MACHINE_CHANGES))
def test_the_machine_counts_where_tests_run_on_it(inputs, change, runner_name, kept):
    inputs.runner.name = runner_name
    inputs.fill_cache()
    change(inputs)
    assert inputs.found() == ({"verdict", "grade"} if kept else set())


@pytest.mark.parametrize("name", ["AS", "DATA"])
def test_a_limit_on_memory_counts(inputs, name):
    inputs.runner.name = "local"
    with limited(name, 1 << 45):
        inputs.fill_cache()
    assert inputs.found() == set()


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ({"first/new": Executable("")}, False),
        ({"first/tool": Executable("hides the other")}, False),
        ({"second/tool": Executable("a newer release")}, False),
        ({"second/tool": None}, False),
        ({"opt/linked": Executable("a newer release")}, False),
        ({"first/.lock": Executable(""), "first/notes": "", "first/broken": Link("gone")}, True),
    ],
    ids=str,
)
def test_the_programs_on_the_path_count(inputs, tmp_path, files, kept):
    programs = {"second/tool": Executable("1"), "opt/linked": Executable("1")}
    write_files(tmp_path, {**programs, "first/linked": Link("../opt/linked")})
    inputs.set_variable("PATH", f"{tmp_path}/first:{tmp_path}/second:{tmp_path}/absent")
    inputs.runner.name = "local"
    inputs.fill_cache()
    write_files(tmp_path, files)
    assert inputs.found() == ({"verdict", "grade"} if kept else set())


def test_the_pins_of_the_fixed_release_count_with_controls(inputs, monkeypatch):
    write_task(inputs.folder, toml='[runtime]\nwheel = "pkg==1"\nfixed_release = "2"\n')
    pins = []
    monkeypatch.setattr(TaskEnvironments, "pins", lambda *_: Resolution(requirements=[], pins=pins))
    inputs.options["controls"] = True
    inputs.fill_cache()
    pins.append(Pin(name="numpy", version="3", wheels={}))
    assert inputs.found() == {"grade"}


def test_memory_counts_by_its_size_and_not_its_spelling(inputs):
    inputs.set_variable("SWE_TASKS_MEMORY", "2g")
    inputs.fill_cache()
    inputs.set_variable("SWE_TASKS_MEMORY", "2GiB")
    assert inputs.found() == {"verdict", "grade"}


def test_what_a_run_does_not_use_loses_nothing(inputs):
    write_task(inputs.folder)  # with a build that compiles nothing
    inputs.runner.name = "local"
    inputs.options["strength"] = False
    inputs.fill_cache()
    for name in ("toolchain", "container_memory", "base_image"):
        RUN_CHANGES[name](inputs)
    VERDICT_CHANGES["other_fixes"](inputs)
    assert inputs.found() == {"verdict", "grade"}


def test_a_hit_is_marked_and_both_hits_and_misses_are_logged(inputs, caplog):
    key, _ = inputs.keys()
    with caplog.at_level(logging.INFO, logger=result_cache.__name__):
        assert result_cache.read(key, TaskResult) is None
        result_cache.write(key, RESULT)
        assert result_cache.read(key, TaskResult).cached
    miss, hit = caplog.messages
    assert miss.startswith("acme__stats-1: cache miss")
    assert hit.startswith("acme__stats-1: cache hit")
