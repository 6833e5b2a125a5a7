"""A wheel that holds the fix is rewound, whatever the patch under test touches."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support import cli, codes, diff, write_task
from support import mini_paddle as mini
from swe_tasks.harness.contract.files import File
from swe_tasks.pipeline.execution.rewind import _without_change
from swe_tasks.pipeline.grade.eligibility import require_eligible
from swe_tasks.pipeline.grade.one import grade_patch
from swe_tasks.pipeline.grade.options import GradeOptions
from swe_tasks.pipeline.verify.drift import drift
from swe_tasks.pipeline.verify.one import VerifyOptions, verify_task
from swe_tasks.task.folder import Task

NEW = f"{mini.TEST}::Empty::test_new"
COMMENTS = {
    path: mini.BEFORE[path] + ("# Fixed.\n" if path.endswith(".py") else "// Fixed.\n")
    for path in mini.FIX
}


def fixed_but(path, text):
    return {**mini.FIX, path: text}


def task_on(folder, wheel, solution=mini.FIX, checks=mini.CHECKS, base=None):
    base = {"stats.py": None, **mini.BEFORE, **(base or {})}
    tests = mini.with_test(*checks)
    toml = mini.runtime_table(wheel)
    return Task(write_task(folder / "task", base=base, tests=tests, solution=solution, toml=toml))


@pytest.fixture(scope="module")
def fixed_wheel(tmp_path_factory):
    return mini.build_wheel(tmp_path_factory.mktemp("wheel"), mini.FIX)


@pytest.fixture(scope="module")
def task(tmp_path_factory, fixed_wheel, session_for):
    task = task_on(tmp_path_factory.mktemp("rewound"), fixed_wheel)
    result = verify_task(task, session_for("local"), VerifyOptions(record=True, repeat=1))
    assert (result.verdict, result.fail_to_pass, result.warnings) == ("valid", [NEW], [])
    return task


@pytest.fixture
def grade(task, session_for):
    def run(changes):
        session = session_for("local")
        summary = require_eligible(task, session)
        return grade_patch(
            task, summary, diff(mini.BEFORE, changes), session, GradeOptions(use_cache=False)
        )

    return run


@pytest.mark.parametrize(
    "changes",
    [mini.FIX, fixed_but(mini.AREA, mini.kernel("area", "size ? size * size : 0"))],
    ids=["the solution", "another fix"],
)
def test_a_fix_is_resolved(grade, changes):
    assert grade(changes).status == "resolved"


@pytest.mark.parametrize(
    "changes",
    [
        {"README": "Fixed.\n"},
        COMMENTS,
        {**mini.KERNEL_FIX, **mini.PYTHON_FIX},
        {**mini.KERNEL_FIX, **mini.HEADER_FIX},
        {**mini.PYTHON_FIX, **mini.HEADER_FIX},
        fixed_but(mini.AREA, None),
        fixed_but(mini.AREA, "int TouchKernelSymbolFor_area() { return 0; }\n"),
        fixed_but(mini.MODULE, None),
        fixed_but(mini.SIZES, None),
    ],
    ids=[
        "another file",
        "comments",
        "not the header",
        "not the module",
        "not the kernel",
        "deletes the kernel",
        "empties the kernel",
        "deletes the module",
        "deletes the header",
    ],
)
def test_a_patch_that_leaves_the_bug_gets_no_help_from_the_wheel(grade, changes):
    assert grade(changes).status == "unresolved"


def test_another_user_of_the_header_is_rewound_once_it_is_entered(grade):
    package = mini.BEFORE["python/paddle/__init__.py"]
    rerouted = package.replace("name.encode()", "name.replace('count', 'depth').encode()")
    changes = {**mini.KERNEL_FIX, **mini.PYTHON_FIX, "python/paddle/__init__.py": rerouted}
    assert grade(changes).status == "unresolved"


def test_a_function_that_is_only_declared_is_not_borrowed_from_the_wheel(grade):
    header = mini.HEADER_FIX[mini.SIZES]
    declared = header.replace(
        "inline long Padded(long size) {\n  return size + 1;\n}", "long Padded(long);"
    )
    [reason] = grade(fixed_but(mini.SIZES, declared)).reasons
    assert (reason.code, "Padded(long)" in reason.message) == ("build-failed", True)


def test_evidence_that_barred_the_task_is_outdated_and_no_drift(task, tmp_path, session_for):
    fresh = task.evidence
    copy = Task(shutil.copytree(task.folder, tmp_path / task.id))
    old = json.loads(task.text("verified.json"))
    del old["isolation"]
    old["warnings"] = [{"code": "wheel-holds-fix", "message": "It passes."}]
    copy.write("verified.json", json.dumps(old))
    assert copy.current_evidence.warnings
    assert drift(copy, fresh) == []
    assert require_eligible(copy, session_for("local")).warnings == []


@pytest.mark.parametrize(
    "more",
    [{mini.BINDINGS: mini.BEFORE[mini.BINDINGS] + "// More.\n"}, {mini.kernel_path("new"): "\n"}],
    ids=["out of a graft's reach", "a new unit"],
)
def test_a_fix_that_cannot_be_taken_out_bars_the_task(tmp_path, fixed_wheel, verify, more):
    result = verify(task_on(tmp_path, fixed_wheel, {**mini.FIX, **more}).folder, repeat=1)
    assert (result.verdict, codes(result.warnings)) == ("valid", {"wheel-holds-fix"})
    assert next(iter(more)) in result.warnings[0].message


def test_the_control_on_the_released_wheel_allows_for_the_fix(task, verify):
    result = verify(task.folder, controls=True, repeat=1)
    assert (result.verdict, [check.holds for check in result.checks]) == ("valid", [True])


def test_a_wheel_that_is_the_origin_too_is_rewound_to_base(tmp_path, fixed_wheel, session_for):
    base = {path: mini.BEFORE[path] for path in (mini.AREA, mini.MODULE)}
    fix = {**mini.KERNEL_FIX, **mini.PYTHON_FIX}
    folder = write_task(
        tmp_path / "task",
        base={"stats.py": None, **base},
        tests=mini.with_test(*mini.CHECKS),
        solution=fix,
        toml=f'[snapshot]\nwheel = "paddlepaddle==9.0.0"\n{mini.runtime_table(fixed_wheel)}',
    )
    session = session_for("local")
    summary = require_eligible(Task(folder), session)
    assert codes(summary.warnings) == {"rewound"}
    emptied = {**fix, mini.AREA: "int TouchKernelSymbolFor_area() { return 0; }\n"}
    extended = {**fix, mini.kernel_path("new"): "\n"}
    patches = [diff(base, changes) for changes in (extended, emptied)]
    grades = [grade_patch(Task(folder), summary, patch, session) for patch in patches]
    assert [grade.status for grade in grades] == ["resolved", "unresolved"]

    assert cli("checkout", folder, tmp_path / "work").returncode == 0
    runtime = re.search(r"-x (\S+)/bin/python ", (tmp_path / "work/.git/run").read_text())[1]
    [installed] = Path(runtime).glob("lib/*/site-packages/paddle/shapes.py")
    assert installed.read_text() == base[mini.MODULE]


def test_only_the_users_that_the_tests_enter_are_compiled(tmp_path, fixed_wheel, verify):
    idle = mini.kernel_path("width")
    base = {idle: mini.BEFORE[idle] + "#error It has been compiled.\n"}
    checks = ["paddle.call('count', 0) == 0", "paddle.call('height', 0) == 0"]
    result = verify(task_on(tmp_path, fixed_wheel, mini.HEADER_FIX, checks, base).folder)
    assert (result.verdict, result.fail_to_pass, result.not_exercised) == ("valid", [NEW], [])


@pytest.mark.parametrize("wheel_has_it", [True, False])
def test_an_inline_function_reaches_callers_that_no_graft_compiles(
    tmp_path, fixed_wheel, verify, wheel_has_it
):
    as_in_wheel = mini.HEADER_FIX[mini.SIZES]
    other = as_in_wheel.replace("size + 1", "size + 2")
    before, after, padded = (other, as_in_wheel, 1) if wheel_has_it else (as_in_wheel, other, 2)
    checks = [f"paddle.library.padded(0) == {padded}"]
    task = task_on(tmp_path, fixed_wheel, {mini.SIZES: after}, checks, {mini.SIZES: before})
    assert verify(task.folder, repeat=1).fail_to_pass == [NEW]


def lines(*changed):
    """A file of many lines, of which those in `changed` are in capitals."""
    return File.of("".join(f"LINE {n}\n" if n in changed else f"line {n}\n" for n in range(20)))


@pytest.mark.parametrize(
    ("installed", "expected"),
    [
        (lines(3, 9, 15), lines(15)),
        (lines(3, 15), lines(15)),
        (lines(15), lines(15)),
        (lines(3, 4, 9), lines()),
        (None, lines()),
    ],
    ids=["all of the fix", "half of it", "none of it", "a conflict", "no such file"],
)
def test_the_wheels_other_changes_stay_if_they_can(installed, expected):
    assert _without_change(installed, before=lines(), after=lines(3, 9)) == expected
