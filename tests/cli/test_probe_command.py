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


def outcomes(started):
    """Return, for each wheel, the outcomes of a started task's tests by their names."""
    return [
        {test.partition("::")[2]: outcome for test, outcome in tests.items()}
        for tests in json.loads(started.stdout)["tests"].values()
    ]


@pytest.mark.paddle
def test_from_a_fault_of_one_route_to_a_task(tmp_path):
    probe = ("probe", "3.3.1", "--json")
    routes = ("--route", "static", "--route", "method", "--route", "in-place")
    result = json.loads(cli(*probe, "--operator", "topk", *routes).stdout)
    assert result["routes"] == {"dynamic": 2, "static": 2, "method": 2, "in-place": 0}
    (found,) = result["findings"]
    seen = found["wheels"]["paddlepaddle==3.3.1"]
    assert (found["route"], seen["kind"], seen["oracle"]) == ("static", "divergence", "dynamic")

    (tests,) = outcomes(cli(*probe, "--start", found["id"], "--into", tmp_path))
    assert tests == {
        "test_zero_size": "failed",
        "test_zero_size_in_mode[dynamic]": "passed",
        "test_zero_size_in_mode[static-unknown]": "failed",
        "test_zero_size_in_mode[to_static]": "failed",
        "test_zero_size_in_mode[to_static-unknown]": "failed",
        "test_zero_size_method": "passed",
        "test_ordinary_input": "passed",
    }
    assert "in a static program" in Task(tmp_path / "PaddlePaddle__Paddle-topk").instruction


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
    assert "calling" not in cli(*probe).stderr  # the calls come from the cache

    start = (*probe, "--start", result["findings"][1]["id"], "--into", tmp_path)
    before, after = outcomes(cli(*start))
    assert (before["test_zero_size"], before["test_ordinary_input"]) == ("failed", "passed")
    assert {"test_zero_size_in_mode[static]", "test_zero_size_method"} <= before.keys()
    assert after == dict.fromkeys(before, "passed")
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
        (["3.0.0", "--start", "lerp-f7927a-gpu", "--into", "new"], "no call of the catalogue"),
        (["3.0.0", "--route", "gpu"], "static-unknown"),
        (["3.0.0", "--torch", "no/python"], "Give --torch"),
    ],
)
def test_a_wrong_call_costs_no_download(arguments, said, tmp_path, monkeypatch):
    monkeypatch.setenv("SWE_TASKS_CACHE", str(tmp_path / "cache"))
    done = cli("probe", *arguments, cwd=tmp_path)
    assert (done.returncode, said in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []
