"""`run` with the real agent and real containers, against a scripted server."""

import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support import BUGGY, FIXED, ROOT, cli, codes, command, diff, eventually
from support.exported import docker
from support.models import SUBMIT, apply, model_server
from swe_tasks import load_tasks

pytestmark = [pytest.mark.docker, pytest.mark.slow]

KEY = "sk-never-to-be-seen"
ENV = {"OPENAI_API_KEY": KEY, "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "1"}
FIX = apply(diff({"stats.py": BUGGY}, {"stats.py": FIXED}).decode())
PYTHON_TASK = ROOT / "tasks/PaddlePaddle__Paddle-73855"
CPP_TASK = ROOT / "tasks/PaddlePaddle__Paddle-unique_consecutive"


def arguments(tasks, model, address, out, *more):
    return ("run", *tasks, "--model", model, "--base-url", address, "--out", out, "--json", *more)


def run(*given):
    done = cli(*arguments(*given), env=ENV, timeout=3000)
    return done, json.loads(done.stdout or "null")


def statuses(summary):
    return [grade["status"] for grade in summary["results"]]


def outputs(grade):
    return [m["text"] for m in grade["agent"]["messages"] if m["role"] == "output"]


def agent_containers(pid):
    owner = f"label=swe-tasks.owner={socket.gethostname()}:{pid}"
    return docker("ps", "--all", "--quiet", "--filter", owner).stdout.decode().split()


def numbered(make_task, *words):
    """A task for each word, which its instruction holds."""
    return [make_task(files={"instruction.md": f"Mend mean. Plan {word}.\n"}) for word in words]


@pytest.mark.paddle
def test_a_right_script_an_idle_one_a_kill_and_a_server_that_is_down(tmp_path):
    folders = [PYTHON_TASK, CPP_TASK]
    python_task, cpp_task = load_tasks(*folders, with_solutions=True)
    empty = "paddle.unique_consecutive(paddle.zeros([0, 3]), axis=0)"
    try_it = f"python -c 'import paddle; print({empty}.shape)'"
    asked, is_stuck, may_go_on = [], threading.Event(), threading.Event()

    def script(call):
        task = cpp_task if cpp_task.instruction.strip() in call.prompt else python_task
        asked.append(task.id)
        if call.model == "idle":
            return SUBMIT
        if task == python_task:
            return [apply(task.solution), SUBMIT][call.step]
        if call.step == 1 and not may_go_on.is_set():
            is_stuck.set()
            may_go_on.wait()
        return [try_it, apply(task.solution), try_it, SUBMIT][call.step]

    with model_server(script) as address:
        call = command(*arguments(folders, "right", address, tmp_path / "right", "--workers", 1))
        with subprocess.Popen(call, env=os.environ | ENV) as first_run:
            try:
                eventually(lambda: is_stuck.is_set() or first_run.poll() is not None, 3000)
                [container] = agent_containers(first_run.pid)
                [facts] = json.loads(docker("inspect", container).stdout)
            finally:
                first_run.kill()
                may_go_on.set()
        eventually(lambda: not agent_containers(first_run.pid))
        assert (facts["HostConfig"]["NetworkMode"], facts["Mounts"]) == ("none", [])
        assert KEY not in json.dumps(facts)

        asked.clear()
        done, right = run(folders, "right", address, tmp_path / "right")
        assert set(asked) == {cpp_task.id}
        assert (done.returncode, statuses(right)) == (0, ["resolved"] * 2)
        assert "2 of 2" in done.stderr
        before, _, after = outputs(right["results"][1])
        assert ("[0, 3]\n[exit status 0]" in before, "[0, 3]\n[exit status 0]" in after) == (
            False,
            True,
        )

        done, idle = run(folders, "idle", address, tmp_path / "idle")
        assert (done.returncode, statuses(idle)) == (0, ["empty-patch"] * 2)
        assert "0 of 2" in done.stderr

    done, down = run(folders, "right", address, tmp_path / "down")
    assert (done.returncode, statuses(down)) == (3, ["error"] * 2)
    assert (down["scores"][0]["rate"], "no score" in done.stderr) == (None, True)
    assert codes(down["results"][0]["reasons"]) == {"agent-failed"}


def test_failures_are_errors_that_a_second_run_mends_and_no_key_is_written(make_task, tmp_path):
    tasks, out = numbered(make_task, "A", "B"), tmp_path / "out"
    (tasks[0] / "instruction.brief.md").write_text("It raises. Plan A, in brief.\n")
    calls, refuses = [], True

    def script(call):
        calls.append(call)
        if "Plan B" in call.prompt and call.step == 1 and refuses:
            return 401, f"Incorrect API key: {call.authorization}"
        return [f"env; cat /proc/*/environ\n{FIX}", SUBMIT][call.step]

    config = tmp_path / "mine.yml"
    config.write_bytes(b"\xef\xbb\xbfagent:\r\n  system_template: Be careful.\r\n")
    options = ("--attempts", 2, "--instruction", "brief", "--config", config, "--debug")
    with model_server(script) as address:
        done, summary = run(tasks, "m", address, out, *options)
        assert (done.returncode, statuses(summary)) == (3, ["resolved"] * 2 + ["error"] * 2)
        assert summary["scores"][0]["errored"] == [tasks[1].name]
        assert {call.authorization for call in calls} == {f"Bearer {KEY}"}
        assert calls[0].messages[0]["content"] == "Be careful."
        assert any("in brief" in call.prompt for call in calls)
        assert [grade["instruction"] for grade in summary["results"]] == ["brief"] * 2 + [
            "full"
        ] * 2
        written = "".join(file.read_text() for file in out.rglob("*") if file.is_file())
        assert "Incorrect API key" in written
        assert KEY not in written + done.stdout + done.stderr

        again = cli("grade", out / "predictions.jsonl", "--tasks", *tasks, "--json")
        assert json.loads(again.stdout)["scores"] == summary["scores"]

        calls.clear()
        refuses = False
        done, summary = run(tasks, "m", address, out, *options)
    assert (done.returncode, statuses(summary)) == (0, ["resolved"] * 4)
    assert all("Plan B" in call.prompt for call in calls)
    assert json.loads((out / "grades.json").read_text()) == summary
    assert "This is step 2." in (out / "report.html").read_text()


def test_a_provider_that_keeps_failing_is_given_up(make_task, tmp_path):
    calls = []
    with model_server(lambda call: calls.append(call) or (401, "No such key.")) as address:
        options = ("--attempts", 12, "--workers", 1)
        done, summary = run([make_task()], "m", address, tmp_path / "out", *options)
    assert (done.returncode, len(calls), statuses(summary)) == (3, 8, ["error"] * 12)
    assert "No such key." in summary["results"][-1]["reasons"][0]["message"]


def test_what_a_model_does_to_itself_is_graded(make_task, tmp_path):
    wreck = "rm -rf .git; chmod 0 stats.py; (while :; do echo >>log; done &) >&- 2>&-; kill -9 1"
    plans = {
        "endless": [FIX, *["true"] * 9],
        "mute": [None] * 9,
        "slow": ["sleep 999", "head -c 50M /dev/zero | tr '\\0' x", "\0", SUBMIT],
        "wrecker": [FIX, wreck, f"chmod 0 .; {SUBMIT}"],
        "wordy": [FIX, (400, "This model's maximum context length is 8192 tokens.")],
        "tooled": ["patch --version && rg --version && ps && gdb --version", SUBMIT],
    }

    def script(call):
        [plan] = [steps for word, steps in plans.items() if f"Plan {word}" in call.prompt]
        return plan[call.step]

    tasks = numbered(make_task, *plans)
    with model_server(script) as address:
        limits = ("--max-steps", 4, "--command-timeout", 10)
        done, summary = run(tasks, "m", address, tmp_path / "out", *limits)
    grades = dict(zip(plans, summary["results"], strict=True))
    assert {word: (g["agent"]["ending"], g["status"]) for word, g in grades.items()} == {
        "endless": ("step-limit", "resolved"),
        "mute": ("no-tool-call", "empty-patch"),
        "slow": ("submitted", "empty-patch"),
        "wrecker": ("submitted", "resolved"),
        "wordy": ("context-limit", "resolved"),
        "tooled": ("submitted", "empty-patch"),
    }
    assert "support tool calls" in done.stderr
    assert grades["mute"]["agent"]["messages"][1]["text"] == "This is step 1."
    assert "stopped after 10 s" in outputs(grades["slow"])[0]
    assert outputs(grades["tooled"])[0].endswith("[exit status 0]")


@pytest.mark.parametrize(
    ("limit", "ending"),
    [
        (("--max-cost", 0.02, "--max-steps", 20), "cost-limit"),
        (("--max-seconds", 20), "time-limit"),
    ],
)
def test_cost_and_time_end_an_attempt(make_task, tmp_path, limit, ending):
    step = "sleep 999" if ending == "time-limit" else "true"
    with model_server(lambda call: step if call.step else FIX) as address:
        _, summary = run([make_task()], "gpt-4o", address, tmp_path / "out", *limit)
    [grade] = summary["results"]
    assert (grade["agent"]["ending"], grade["status"]) == (ending, "resolved")
    assert (codes(grade["warnings"]), grade["agent"]["cost"] > 0) == ({"agent-stopped"}, True)


def test_the_agents_own_command_runs_on_an_export(make_task, tmp_path):
    task, prefix = make_task(), "registry.invalid:5000/team"
    export = ("--format", "parquet", "--out", tmp_path / "set", "--image-prefix", prefix)
    done = cli("export", task, *export, "--build-images", "--json")
    [exported] = json.loads(done.stdout)["tasks"]
    assert exported["image"] == f"{prefix}/{load_tasks(task)[0].image}"

    env = {
        "HF_HOME": str(tmp_path / "hf"),
        "HF_HUB_OFFLINE": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "MSWEA_COST_TRACKING": "ignore_errors",
    }
    with model_server(lambda call: [FIX, f"{SUBMIT} && git diff"][call.step]) as address:
        mini = [
            Path(sys.executable).with_name("mini-extra"),
            "swebench",
            "--subset",
            "set",
            "--split",
            "test",
        ]
        mini += ["--model", "openai/m", "--output", "out", "-c", "swebench.yaml"]
        mini += ["-c", 'environment.run_args=["--rm", "--pull=never", "--network=none"]']
        env = os.environ | ENV | env | {"OPENAI_API_BASE": address}
        subprocess.run(mini, cwd=tmp_path, env=env, check=True)
    done = cli("grade", tmp_path / "out/preds.json", "--tasks", task, "--json")
    assert statuses(json.loads(done.stdout)) == ["resolved"]
    docker("rmi", exported["image"], check=False)
