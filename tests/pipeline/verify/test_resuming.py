"""A run that is killed again and again. FULL_SIZE=1 makes it 200 tasks and ten kills."""

import os
import random
import signal
import subprocess
import time

import pytest

from support import cli, command
from support.fleet import findings, own_machine, processes_of, until, write_fleet
from swe_tasks.runners.docker.engine import connect

TASKS, KILLS = (200, 10) if os.environ.get("FULL_SIZE") else (5, 3)
SIGNALS = [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL]


def containers_of(pids):
    rows = connect().api.containers(all=True, filters={"label": "swe-tasks.owner"})
    return [r["Id"] for r in rows if int(r["Labels"]["swe-tasks.owner"].rpartition(":")[2]) in pids]


@pytest.mark.slow
def test_killed_runs_resume_to_the_same_verdicts_and_leave_nothing(tmp_path, runner):
    expected = write_fleet(tmp_path / "tasks", TASKS)
    call = ("verify", tmp_path / "tasks", "--runner", runner, "--jobs", 2, "--json")
    undisturbed = findings(cli(*call, "--no-cache", timeout=3600).stdout)
    assert {id: task["verdict"] for id, task in undisturbed.items()} == expected

    machine, chance, pids = tmp_path / "machine", random.Random(6), []
    env = os.environ | own_machine(machine)

    def start():
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        run = subprocess.Popen(command(*call), env=env, start_new_session=True, **pipes)
        pids.append(run.pid)
        return run

    for kill in range(KILLS):
        with start() as run:
            # The first run dies before it has any result, and the others a few results on.
            sign = " s)\n" if kill else ": testing\n"
            steps = (line for line in run.stderr if line.endswith(sign))
            for _ in range(chance.randint(1, TASKS // KILLS) if kill else 1):
                next(steps, None)
            time.sleep(chance.uniform(0, 0.4))
            os.killpg(run.pid, SIGNALS[kill % len(SIGNALS)])
            _, said = run.communicate(timeout=300)
        assert "Traceback" not in said
        print(f"status {run.returncode}, {len(list(machine.glob('cache/results/*')))} results kept")

    kept = len(list(machine.glob("cache/results/*")))
    with start() as run:
        document, _ = run.communicate(timeout=3600)
    assert findings(document) == undisturbed
    assert document.count('"cached": true') == kept > 0

    assert until(lambda: not processes_of(machine)), processes_of(machine)
    assert runner == "local" or until(lambda: not containers_of(pids))
    assert [*machine.glob("tmp/*"), *machine.glob("cache/tmp/*")] == []
