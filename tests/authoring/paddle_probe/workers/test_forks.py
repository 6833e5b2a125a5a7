import json
import subprocess
import sys

import pytest

from swe_tasks.authoring.paddle_probe.workers import forks

PROGRAM = """
import json, os, runpy, sys, time

def steps(request):
    for stage in ("forward", "backward"):
        exec(request.get(stage, ""))
        yield {stage: {"status": "returned"}}

in_fork = runpy.run_path(sys.argv[1])["in_fork"]
print(json.dumps(in_fork(steps, json.loads(sys.argv[2]), int(sys.argv[3]))))
"""


@pytest.mark.parametrize(
    ("faults", "timeout", "statuses"),
    [
        ({"forward": "os._exit(0)"}, 60, {"forward": "crashed"}),
        ({"forward": "time.sleep(600)"}, 1, {"forward": "timeout"}),
        (
            {"backward": "os.kill(os.getpid(), 9)"},
            60,
            {"forward": "returned", "backward": "crashed"},
        ),
    ],
)
@pytest.mark.slow
def test_a_death_is_laid_at_the_pass_that_was_running(faults, timeout, statuses):
    command = [
        sys.executable,
        "-c",
        PROGRAM,
        forks.__file__,
        json.dumps(faults),
        str(timeout),
    ]
    answer = json.loads(subprocess.check_output(command))
    assert {stage: step["status"] for stage, step in answer.items()} == statuses
