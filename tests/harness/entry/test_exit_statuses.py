"""A fault of the harness or the machine never looks like a failure of the edits."""

import os
import subprocess
import sys

import pytest

from support.jobs import make_job
from swe_tasks.export.scripts import program
from swe_tasks.harness.contract.bundle import Bundle
from swe_tasks.harness.contract.channel import HostEnd
from swe_tasks.runners.sandbox import BOOTSTRAP, packed_harness


@pytest.fixture
def sandbox(tmp_path):
    """A sandbox in this Python, with its folder under `tmp_path`."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-I", "-c", BOOTSTRAP], env=env, **pipes) as process:
        process.stdin.write(packed_harness() + b"\n")
        yield process
    assert os.listdir(tmp_path) == []


@pytest.fixture
def host(sandbox):
    return HostEnd(sandbox.stdout, sandbox.stdin)


def test_a_sandbox_exits_with_0_when_the_host_goes(sandbox, host):
    host.send_job(make_job())
    assert host.receive()["event"] == "report"
    sandbox.stdin.close()
    assert sandbox.wait(60) == 0


def test_a_sandbox_reports_its_bug_and_exits_with_3(sandbox, host):
    host.send_job(make_job(build="unknown"))
    message = host.receive()
    assert (message["event"], sandbox.wait(60)) == ("internal-fault", 3)
    assert "KeyError: 'unknown'" in message["traceback"]


def test_a_sandbox_tells_the_machines_fault_from_a_bug(sandbox, host):
    host.send_job(make_job(origin="0.zip"))
    assert host.receive() == {"event": "get", "name": "0.zip"}
    host.answer_with_file(None)
    assert (host.receive()["event"], sandbox.wait(60)) == ("machine-fault", 3)


def test_a_sandbox_prints_a_fault_outside_a_job(sandbox):
    sandbox.stdin.write(b"{}\n")
    sandbox.stdin.flush()
    assert sandbox.wait(60) == 3
    assert b"KeyError" in sandbox.stderr.read()


@pytest.mark.parametrize("module", ["evaluate", "precompile"])
def test_an_exported_program_exits_with_3_after_a_bug(module):
    unreadable = make_job(base={"stats.py": ["no mode"]})
    text = program(module, Bundle(unreadable, has_origin=False, origin_sha256="", required={}))
    done = subprocess.run([sys.executable, "-IB", "-"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "")
    assert "TypeError" in done.stderr
