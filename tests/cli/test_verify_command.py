"""The command as scripts and people use it."""

import json
import subprocess
import sys

import pytest

import swe_tasks
from support import MANIFEST, NEW, cli, write_files


@pytest.mark.sandbox
def test_json_follows_the_contract_and_one_bad_task_stops_no_other(make_task):
    broken, good = make_task(toml="titel = 1"), make_task()
    done = cli("verify", broken.parent, "--runner", "local", "--json")
    document = json.loads(done.stdout)
    assert (done.returncode, document["schema_version"]) == (1, 1)
    first, second = document["tasks"]
    assert (first["verdict"], first["reasons"][0]["code"]) == ("invalid", "bad-task")
    expected = {
        "id": good.name,
        "verdict": "valid",
        "reasons": [],
        "warnings": [],
        "build": "plain",
    }
    expected |= {"fidelity": "exact", "not_exercised": [], "runner": "local", "cached": False}
    assert second.items() >= expected.items()
    assert second["tests"][NEW] == {"base": ["failed", "failed"], "fixed": ["passed", "passed"]}


@pytest.mark.sandbox
def test_a_failure_is_shown_with_its_last_lines_its_log_and_the_matrix(make_task):
    task = make_task(r"def test_it(): assert False, '[red]\x1b[2J\n::error::boom'")
    done = cli("verify", task, "--runner", "local", "--repeat", "1")
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert "fixed failure: tests/test_stats.py::test_it" in lines
    assert "| AssertionError: [red]\\x1b[2J" in lines
    assert not any(line.startswith("::") for line in lines)
    assert any(line.startswith("full logs: /") for line in lines)
    assert lines[-2:] == [
        "Base + test patch 1 passed 2 failed",
        "Base + test patch + solution 1 passed 1 passed, 1 failed",
    ]


def test_the_callers_surroundings_have_no_effect(make_task, tmp_path, runner):
    task = make_task("def test_clean(): assert not {'SECRET', 'PYTEST_ADDOPTS'} & {*os.environ}")
    hostile = {
        "conftest.py": "raise SystemExit(9)",
        "pytest.ini": "[pytest]\naddopts = -k nothing",
        "lib/stats.py": "def mean(values): return 0",
        "gitconfig": "[core]\nautocrlf = true\n[apply]\nwhitespace = error",
        "tmp/conftest.py": "raise SystemExit(9)",
        "tmp/pytest.ini": "[pytest]\naddopts = -k nothing",
    }
    write_files(tmp_path, hostile)
    env = {"PYTEST_ADDOPTS": "-k nothing", "PYTHONPATH": tmp_path / "lib", "SECRET": "1"}
    env |= {"GIT_CONFIG_GLOBAL": tmp_path / "gitconfig", "TMPDIR": tmp_path / "tmp"}
    done = cli(
        "verify", task.name, "--runner", runner, env=env | {"PYTHONOPTIMIZE": "2"}, cwd=tmp_path
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no-such-task"], "swe-tasks list"),
        (["."], "holds no task"),
        (["--repeat", "0"], "at least 1"),
    ],
)
def test_a_wrong_call_exits_with_2(tmp_path, arguments, message):
    done = cli("verify", *arguments, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_tasks_are_found_by_id_and_by_pr_number(make_task, tmp_path):
    first, second = make_task(), make_task(toml="[source]\npr = 4321")
    done = cli("list", "4321", first.name.upper(), "--json", cwd=tmp_path)
    assert [row["id"] for row in json.loads(done.stdout)["tasks"]] == [second.name, first.name]


@pytest.mark.sandbox
def test_without_an_engine_auto_runs_locally_and_docker_says_why_not(make_task, tmp_path):
    task, env = make_task(), {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    done = cli("verify", task, env=env)
    assert (done.returncode, "Using the local runner" in done.stderr) == (0, True)
    done = cli("verify", task, "--runner", "docker", "--json", env=env)
    [result] = json.loads(done.stdout)["tasks"]
    assert (done.returncode, result["verdict"]) == (3, "error")
    assert "Start Docker" in result["reasons"][0]["message"]
    checks = {
        c["name"]: c["ok"] for c in json.loads(cli("doctor", "--json", env=env).stdout)["checks"]
    }
    assert (checks["local runner"], checks["docker runner"]) == (True, False)


def test_another_platform_is_pointed_to_docker(make_task, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    [result] = swe_tasks.verify(make_task(), runner="local")
    assert (result.verdict, "--runner docker" in result.reasons[0].message) == ("error", True)


def test_a_patch_past_the_limit_is_refused_before_any_download(make_task, tmp_path):
    task = make_task(solution=bytes(11 << 20))
    done = cli("verify", task, "--runner", "local", env={"SWE_TASKS_CACHE": tmp_path / "cache"})
    assert (done.returncode, "limit of 10 MB" in done.stdout) == (1, True)
    assert not (tmp_path / "cache/pins").exists()


def test_a_title_that_the_locale_lacks_is_spelled_out(make_task):
    task = make_task(files={"task.toml": MANIFEST.replace("mean()", "平均")})
    env = {"PYTHONIOENCODING": "ascii"}
    said = subprocess.check_output([sys.executable, "-m", "swe_tasks", "list", task], env=env)
    assert b"\\u5e73" in said


@pytest.mark.slow
def test_clean_removes_only_what_is_ours(tmp_path):
    write_files(tmp_path, {"results/a.json": "{}", "wheels/a.whl": "", "notes.txt": "mine"})
    env = {"SWE_TASKS_CACHE": tmp_path, "DOCKER_HOST": f"unix://{tmp_path}/none"}
    cli("clean", env=env)
    assert [(tmp_path / name).exists() for name in ("results", "wheels")] == [False, True]
    cli("clean", "--all", env=env)
    assert [(tmp_path / name).exists() for name in ("wheels", "notes.txt")] == [False, True]


@pytest.mark.sandbox
def test_the_python_api(make_task):
    [result] = swe_tasks.verify(make_task(), runner="local", repeat=1)
    assert isinstance(result, swe_tasks.TaskResult)
    assert (result.verdict, result.fail_to_pass) == ("valid", [NEW])
    with pytest.raises(swe_tasks.SweTasksError):
        swe_tasks.verify("no-such-task")
