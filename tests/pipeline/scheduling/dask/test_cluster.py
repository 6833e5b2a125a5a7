"""A real Dask cluster on loopback, whose workers have their own caches."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
from glob import glob

import pytest

from support import BUGGY, Executable, Link, cli, command, git, write_files, write_task
from support.clones import Clone
from support.fleet import findings, own_machine, processes_of, until, write_fleet
from swe_tasks import Grader, cache
from swe_tasks.errors import MachineError
from swe_tasks.pipeline.scheduling.dask.packed_task import PackedTask
from swe_tasks.pipeline.scheduling.dask.worker import WorkerConfig, serve
from swe_tasks.task.folder import Task

TASKS = 40 if os.environ.get("FULL_SIZE") else 6


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@contextlib.contextmanager
def dask(role, *arguments, machine):
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    call = [sys.executable, "-I", "-m", "dask", role, *arguments, *quiet]
    env = os.environ | own_machine(machine)
    with subprocess.Popen(call, env=env, cwd=machine, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_verdicts_of_one_machine(tmp_path):
    write_fleet(tmp_path / "tasks", TASKS // 2)
    # The later half waits while the gate is there, so that each worker holds a task at the kill.
    gate = tmp_path / "gate"
    waits = f"def test_waits():\n    while os.path.exists('{gate}'): time.sleep(0.1)"
    for number in range(TASKS // 2):
        write_task(tmp_path / f"tasks/acme__gated-{number}", waits, toml="[tests]\ntimeout = 900")
    write_files(tmp_path, {"tasks/broken/task.toml": "?"})
    call = ("verify", tmp_path / "tasks", "--runner", "local", "--json")
    alone = findings(cli(*call, "--no-cache").stdout)
    gate.touch()

    address, doomed, other = free_address(), tmp_path / "doomed", tmp_path / "other"
    worker = ("worker", address, "--nthreads", "1", "--no-nanny")
    with (
        dask(
            "scheduler", "--port", address.rpartition(":")[2], machine=tmp_path / "s"
        ) as scheduler,
        dask(*worker, machine=doomed) as victim,
        dask(*worker, machine=other),
    ):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command(*call, "--scheduler", address), **pipes) as run:
            assert until(lambda: glob(f"{doomed}/cache/tmp/*/*/acme__gated*"), 900)
            victim.kill()
            gate.unlink()
            document, said = run.communicate(timeout=900)
        assert (run.returncode, findings(document)) == (1, alone), said
        assert until(lambda: not processes_of(doomed) and not list(other.glob("tmp/swe-tasks-*")))

        task = tmp_path / "tasks/acme__fleet-000"
        done = cli("verify", task, "--runner", "local", "--record", "--scheduler", address)
        assert (done.returncode, Task(task).current_evidence.verdict) == (0, "valid")
        assert Task(task).lock

        patches = {"right": Task(task).text("solution/code.patch"), "prose": "Return 0."}
        rows = [
            {"instance_id": task.name, "model_name_or_path": model, "model_patch": patch}
            for model, patch in patches.items()
        ]
        (tmp_path / "predictions.json").write_text(json.dumps(rows))
        grading = ("grade", tmp_path / "predictions.json", "--tasks", task, "--runner", "local")
        grades = json.loads(cli(*grading, "--json", "--scheduler", address).stdout)["results"]
        assert [grade["status"] for grade in grades] == ["resolved", "patch-failed"]
        assert grades[0]["logs"].startswith(str(other))

        with Grader(task, runner="local", scheduler=address) as grader:
            futures = [grader.submit(task.name, patch) for patch in [*patches.values()] * 3]
            assert futures.pop().cancel()
        statuses = [future.result().status for future in futures]
        assert statuses == ["resolved", "patch-failed"] * 2 + ["resolved"]
        assert futures[0].result().logs.startswith(str(other))

        clone = Clone(tmp_path / "stats")
        clone.git("tag", "-am", "Release", "v2.3.0")
        clone.fix("Fix (#1)")
        mining = ("mine", clone, "--into", tmp_path / "mined", "--runner", "local")
        assert cli(*mining, "--scheduler", address).returncode == 0
        mined = Task(tmp_path / "mined/local__stats-1")
        assert (mined.current_evidence.verdict, mined.has("proposal.md")) == ("valid", True)

        with subprocess.Popen(command(*call, "--no-cache", "--scheduler", address), **pipes) as run:
            next(line for line in run.stderr if "acme__fleet" in line)
            scheduler.kill()
            document, said = run.communicate(timeout=900)
        assert (run.returncode, len(findings(document))) == (3, TASKS + 1)
        assert "lost the scheduler" in said
        assert "Traceback" not in said, said


@pytest.mark.slow
def test_an_address_that_is_none_or_does_not_answer(make_task):
    folder, hurry = make_task(), {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
    done = cli("verify", folder, "--scheduler", "")
    assert (done.returncode, "tcp://HOST:8786" in done.stderr) == (2, True)
    done = cli("verify", folder, "--json", "--scheduler", free_address(), env=hurry)
    [result] = json.loads(done.stdout)["tasks"]
    assert (done.returncode, result["verdict"]) == (3, "error")
    assert "no Dask scheduler answers" in result["reasons"][0]["message"]


@pytest.mark.slow
def test_nothing_that_dask_logs_is_shown(make_task):
    env = {
        "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s",
        "DASK_LOGGING": "{'distributed.comm': 'debug'}",  # a handler of its own, as the client has
    }
    done = cli("verify", make_task(), "--scheduler", free_address(), env=env)
    assert (done.returncode, "distributed." in done.stderr) == (3, False)


BREAKS_WORKER = """
from swe_tasks.pipeline.scheduling.dask.packed_task import PackedTask

def raise_a_bug(packed):
    raise KeyError("lost")

PackedTask.opened = raise_a_bug
"""


@pytest.mark.slow
def test_a_bug_on_a_worker_exits_with_3_and_debug_traces_it(make_task, tmp_path):
    task, address = make_task(), free_address()
    write_files(tmp_path, {"breaks_worker.py": BREAKS_WORKER})
    preload = ("--preload", tmp_path / "breaks_worker.py")
    options = ("--runner", "local", "--scheduler", address)
    with (
        dask("scheduler", "--port", address.rpartition(":")[2], machine=tmp_path / "s"),
        dask("worker", address, "--no-nanny", *preload, machine=tmp_path / "w"),
    ):
        verified = cli("verify", task, *options)
        graded = cli("grade", "gold", "--tasks", task, *options)
        debugged = subprocess.run(
            command("verify", task, "--debug", *options), capture_output=True, text=True
        )
    for done in (verified, graded):
        assert done.returncode == 3
        assert "swe-tasks has a bug: KeyError('lost')" in done.stdout
    assert "in raise_a_bug" in debugged.stderr
    assert "swe_tasks.pipeline.scheduling.dask.connection: connected" in debugged.stderr


def test_a_packed_task_needs_nothing_of_its_sender(make_task, tmp_path, use_cache_folder):
    write_files(tmp_path / "origin", {"stats.py": BUGGY})
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(tmp_path / "origin", *step)
    commit = git(tmp_path / "origin", "rev-parse", "HEAD").decode().strip()
    task = Task(
        make_task(
            base={"run": Executable("true\n"), "link": Link("run"), "ü ü/data": b"\0\xff\r\n"},
            toml=f'[snapshot]\ngit = "../../origin"\ncommit = "{commit}"\n',
            files={"solution/wrong/a.patch": "?", "tests/test.sh": "pytest\n"},
        )
    )
    use_cache_folder(tmp_path / "sender")
    packed, digest = PackedTask.of(task), task.digest
    for folder in ("origin", "tasks", "sender"):
        shutil.rmtree(tmp_path / folder)
    use_cache_folder(tmp_path / "worker")
    with packed.opened() as arrived:
        assert (arrived.id, arrived.digest) == (task.id, digest)
        assert arrived.text("solution/wrong/a.patch") == "?"
    assert cache.path("origins", f"{commit}.zip").exists()
    assert not arrived.folder.exists()


def test_only_newly_recorded_files_travel_back(make_task):
    packed = PackedTask.of(Task(make_task(files={"README.md": "same", "base.lock": "old"})))
    with packed.opened() as task:
        write_files(task.folder, {"base.lock": "new", "verified.json": "{}", "other": "?"})
        assert packed.newly_recorded(task) == {"base.lock": b"new", "verified.json": b"{}"}


def test_a_worker_with_another_version_refuses(make_task):
    config = WorkerConfig("run", "another hash", "local", 1, linger=0)
    with pytest.raises(MachineError, match="another version"):
        serve(config, print, PackedTask.of(Task(make_task())))
