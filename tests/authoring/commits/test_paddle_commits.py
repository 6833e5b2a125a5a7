"""`add` and `mine` on a project that runs over wheels, with a small imitation of Paddle."""

import json
import re
from dataclasses import replace
from datetime import date, timedelta

import pytest

from support import ROOT, cli, codes
from support import mini_paddle as mini
from swe_tasks import profiles
from swe_tasks.authoring.commits.add import build_task
from swe_tasks.authoring.commits.adjust import fitting_timeout
from swe_tasks.authoring.commits.plan import plan_task
from swe_tasks.authoring.git.history import open_history
from swe_tasks.authoring.writer import new_task
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.profiles.paddle import PADDLE
from swe_tasks.task.folder import Task
from swe_tasks.verdict.models import TaskResult

AREA_TEST = mini.with_test(mini.CHECKS[0])
HARMLESS_TEST = mini.with_test("paddle.call('area', 2) == 4")
GPU = "paddle/phi/kernels/gpu/area_kernel.cu"
XPU = "paddle/phi/kernels/xpu/area_kernel.cc"


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Add a fix, where the index has `wheels`: the changes of each, by its days after the fix."""
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))

    def run(fix, wheels=None, start=None):
        releases = {}
        for days, changes in (wheels or {-9: {}}).items():
            version = f"9.{100 + days}"
            mini.build_wheel(tmp_path / "index", changes, version)
            releases[f"paddlepaddle=={version}"] = date.today() + timedelta(days)
        profile = replace(PADDLE, releases=releases, requires=(), test_packages={})
        monkeypatch.setattr(profiles, "_PROFILES", (profile,))
        said = []
        with (
            open_history(str(mini.make_clone(tmp_path / "clone", fix, start))) as history,
            Session("local", 2, lambda _, text: said.append(text)) as session,
        ):
            plan = plan_task(history, history.commit("HEAD"))
            with new_task(tmp_path / plan.id) as draft:
                result = build_task(draft, plan, session)
        tried = [text.partition("==")[2] for text in said if text.startswith("trying")]
        return Task(tmp_path / plan.id), result, tried

    return run


def warning(result):
    [note] = [note for note in result.warnings if note.code == result.verdict]
    return note.message


@pytest.mark.sandbox
def test_the_likest_wheel_is_taken_though_it_is_further_and_holds_the_fix(add):
    unlike = {**mini.PYTHON_FIX, **mini.HEADER_FIX}
    task, result, tried = add({**mini.KERNEL_FIX, **AREA_TEST}, {-2: unlike, 30: mini.KERNEL_FIX})
    assert (result.verdict, result.warnings, tried) == ("valid", [], ["9.130"])
    assert task.current_evidence.verdict == "valid"
    assert task.manifest.tests.timeout == 120


@pytest.mark.sandbox
def test_a_wheel_on_which_the_tests_do_not_load_gets_no_run(add):
    new_api = {"python/paddle/modern.py": ""}
    test = {mini.TEST: "import paddle.modern\n" + AREA_TEST[mini.TEST]}
    wheels = {-2: {}, 30: {**new_api, **mini.PYTHON_FIX, **mini.HEADER_FIX}}
    _, result, tried = add({**mini.KERNEL_FIX, **test}, wheels, start=new_api)
    assert (result.verdict, tried) == ("valid", ["9.130"])


@pytest.mark.sandbox
def test_an_earlier_wheel_is_tried_if_a_later_one_may_hide_the_bug(add):
    fix = {**mini.HEADER_FIX, **mini.with_test("paddle.library.padded(0)", mini.CHECKS[2])}
    elsewhere = {
        mini.BINDINGS: mini.BEFORE[mini.BINDINGS].replace(
            "  return phi::K", "  return !size ? 0 : phi::K"
        )
    }
    _, result, tried = add(fix, {2: elsewhere, -9: mini.PYTHON_FIX})
    assert (result.verdict, tried) == ("valid", ["9.102", "9.91"])


@pytest.mark.sandbox
def test_no_further_wheel_is_tried_for_a_fix_that_none_can_run(add):
    bindings = {mini.BINDINGS: mini.BEFORE[mini.BINDINGS] + "// The fix.\n"}
    _, result, tried = add({**bindings, **AREA_TEST}, {2: {}, -9: mini.PYTHON_FIX})
    assert (result.verdict, tried) == ("inconclusive", ["9.102"])
    assert f"only a full build compiles {mini.BINDINGS}" in warning(result)
    assert "ValueError: area is empty" in result.reasons[0].message


@pytest.mark.sandbox
def test_each_file_is_a_script_and_a_test_that_the_wheel_fails_is_ignored_with_its_cause(add):
    other = "test/legacy_test/test_other.py"
    script = (
        "import os, unittest, paddle\nclass Other(unittest.TestCase):\n"
        "    def test_main(self): assert IS_MAIN and os.path.exists('test_other.py')\n"
        "    def test_depth(self): paddle.call('depth', 0)\n"
        "if __name__ == '__main__':\n    IS_MAIN = True\n    unittest.main()\n"
    )
    fix = {**mini.KERNEL_FIX, **AREA_TEST, other: script + "# Touched.\n"}
    task, result, _ = add({**fix, "test/xpu/test_area.py": "import xpu\n"}, start={other: script})
    assert (result.verdict, f"{other}::Other::test_main" in result.pass_to_pass) == ("valid", True)
    assert task.manifest.tests.ignore == [f"{other}::Other::test_depth"]
    assert "depth is empty" in task.text("README.md").partition("## Ignored tests")[2]


@pytest.mark.sandbox
def test_a_file_in_which_the_wheel_is_behind_is_taken_from_the_snapshot(add):
    depth = mini.kernel_path("depth")
    test = mini.with_test(mini.CHECKS[0], "paddle.call('depth', 0) == 0")
    task, result, _ = add({**mini.KERNEL_FIX, **test}, start={depth: mini.kernel("depth", "size")})
    assert (result.verdict, task.manifest.runtime.from_snapshot) == ("valid", [depth])


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("more", "verdict", "device", "words"),
    [
        ({GPU: "return;\n", XPU: "return;\n"}, "needs-hardware", "cuda", "needs cuda to show"),
        ({GPU: "// Spelling.\n", XPU: "return;\n"}, "needs-hardware", "xpu", "needs xpu to show"),
        ({}, "inconclusive", "cpu", "the tests don't show the bug"),
    ],
)
def test_where_no_test_fails_on_a_cpu(add, more, verdict, device, words):
    task, result, _ = add({**mini.KERNEL_FIX, **HARMLESS_TEST, **more})
    assert (result.verdict, task.manifest.device) == (verdict, device)
    assert words in warning(result)


@pytest.mark.parametrize(("seconds", "timeout"), [(0.1, 120), (24, 120), (25, 180), (200, 1020)])
def test_a_slow_test_gets_the_time_that_it_needs(seconds, timeout):
    assert fitting_timeout(TaskResult(id="", verdict="valid", longest_test=seconds)) == timeout


def documented_pattern():
    return re.search(r"--grep '(.*)'", (ROOT / "docs/how-to/add-a-paddle-fix.md").read_text())[1]


@pytest.mark.parametrize(
    "title",
    [
        *("[0-size Tensor No.3] Add it", "支持0-size输入", "Zero-Size", "zero sized", "ZeroSize"),
        *("0 size", "0size", "zero_size", "size-0", "an empty tensor", "numel is 0", "numel=0"),
    ],
)
def test_the_documented_pattern_knows_the_usual_spellings(title):
    assert re.search(documented_pattern(), title, re.IGNORECASE)


@pytest.mark.parametrize("title", ["int80 size", "batch size 0.5", "Zero-Dim", "v2.0 size"])
def test_the_documented_pattern_passes_over_others(title):
    assert not re.search(documented_pattern(), title, re.IGNORECASE)


@pytest.mark.paddle
def test_a_campaign_on_a_wheel_of_ones_own_can_be_graded(tmp_path):
    clone = mini.make_clone(tmp_path / "clone", {**mini.KERNEL_FIX, **AREA_TEST})
    clone.commit("Describe better (#8)", {**mini.PYTHON_FIX, **HARMLESS_TEST})
    wheel = mini.build_wheel(tmp_path, mini.FIX)
    tasks = tmp_path / "tasks"
    options = ["--wheel", wheel, "--timeout", 45, "--runner", "local", "--json"]
    done = cli("mine", clone, "--into", tasks, "--grep", documented_pattern(), *options)
    [mined] = json.loads(done.stdout)["commits"]
    assert (mined["id"], codes(mined["reasons"])) == ("PaddlePaddle__Paddle-7", set())
    assert Task(tasks / mined["id"]).manifest.tests.timeout == 45
    assert str(tmp_path) not in (tasks / mined["id"] / "base.lock").read_text()
    done = cli("grade", "gold", "--tasks", tasks, "--runner", "local", "--json")
    assert '"resolved"' in done.stdout and done.returncode == 0
