import json

import pytest

from support import cli
from swe_tasks.task.folder import DRAFT_MARK, Task

# Python's own means stand in for faults that no one release has together.
CATALOGUE = """\
[[probe]]
operators = ["dies"]
call = "x * 2 if len(x) else __import__('os').abort()"
inputs = { x = "[a]" }

[[probe]]
operators = ["mistaken"]
call = "paddle.sin(x)"
numpy = "np.cos(x)"
inputs = { x = "[a]" }

[[probe]]
operators = ["lerp"]
call = "paddle.lerp(x, y, 0.5)"
numpy = "(x + y) / 2"
inputs = { x = "[a, 3]", y = "[3]" }

[[probe]]
operators = ["sin"]
call = "paddle.sin(x)"
numpy = "np.sin(x)"
inputs = { x = "[a]" }
"""


@pytest.fixture
def catalogue(tmp_path):
    (tmp_path / "mine.toml").write_text(CATALOGUE)
    return tmp_path / "mine.toml"


@pytest.mark.paddle
def test_from_two_releases_to_a_task(catalogue, tmp_path):
    probe = ("probe", "3.0.0", "3.1.0", "--catalogue", catalogue, "--json")
    done = cli(*probe, "--no-cache")
    result = json.loads(done.stdout)
    assert (done.returncode, result["operators"], result["calls"]) == (0, 4, 4)
    assert {skip["operator"] for skip in result["skipped"]} == {"mistaken"}
    assert [
        (found["operator"], found["change"], [seen["kind"] for seen in found["wheels"].values()])
        for found in result["findings"]
    ] == [("dies", None, ["crash", "crash"]), ("lerp", "fixed", ["error", "ok"])]

    start = (*probe, "--start", result["findings"][1]["id"], "--into", tmp_path)
    started = cli(*start)
    assert "calling" not in started.stderr  # the calls come from the cache
    answer = json.loads(started.stdout)
    file = "test/legacy_test/test_lerp_zero_size.py"
    failing, regression = f"{file}::test_zero_size", f"{file}::test_ordinary_input"
    assert answer["tests"] == {
        "paddlepaddle==3.0.0": {failing: "failed", regression: "passed"},
        "paddlepaddle==3.1.0": {failing: "passed", regression: "passed"},
    }
    task = Task(tmp_path / "PaddlePaddle__Paddle-lerp")
    assert task.manifest.wheel == "paddlepaddle==3.0.0"
    assert task.manifest.runtime.fixed_release == "3.1.0"
    assert task.instruction.startswith(DRAFT_MARK)

    again = cli(*start)
    assert (again.returncode, "already exists" in again.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["torch==2.0"], "not a release of Paddle"),
        (["3.0.0", "paddlepaddle==3.0.0"], "named twice"),
        (["3.0.0", "--start", "lerp-000000"], "go together"),
        (["3.0.0", "--start", "lerp-000000", "--into", "new"], "no call of the catalogue"),
    ],
)
def test_a_wrong_call_costs_no_download(arguments, said, tmp_path, monkeypatch):
    monkeypatch.setenv("SWE_TASKS_CACHE", str(tmp_path / "cache"))
    done = cli("probe", *arguments, cwd=tmp_path)
    assert (done.returncode, said in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []
