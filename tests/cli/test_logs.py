"""-v, --debug, and what a bug of our own looks like."""

import json
import logging
import os
import subprocess

import pytest

from support import cli, command, raise_a_bug
from swe_tasks.cli import main


@pytest.fixture
def broken_list(monkeypatch):
    monkeypatch.setattr("swe_tasks.cli.list_command.find_tasks", raise_a_bug)


def test_a_bug_exits_with_3_and_one_line(broken_list, capsys):
    assert main(["list"]) == 3
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("swe-tasks has a bug: KeyError('lost') at support/__init__.py:")
    assert "--debug" in line


@pytest.mark.parametrize("words", [["--debug", "list"], ["list", "--debug"]])
def test_debug_shows_a_bugs_traceback(broken_list, capsys, words):
    assert main(words) == 3
    assert "in raise_a_bug" in capsys.readouterr().err


def test_a_bug_in_one_task_is_its_error_and_debug_traces_it(make_task, monkeypatch, capsys):
    monkeypatch.setattr("swe_tasks.task.folder.parse_patch", raise_a_bug)
    assert main(["verify", str(make_task()), "--runner", "local", "--json", "--debug"]) == 3
    printed = capsys.readouterr()
    [result] = json.loads(printed.out)["tasks"]
    assert result["verdict"] == "error"
    assert "swe-tasks has a bug: KeyError('lost')" in result["reasons"][0]["message"]
    assert "in raise_a_bug" in printed.err


@pytest.mark.parametrize("words", [["-v", "list"], ["list", "-v"], ["list", "--verbose"]])
def test_the_log_goes_to_stderr_for_one_call_only(make_task, capsys, words):
    task = str(make_task())
    assert main([*words, task, "--json"]) == 0
    printed = capsys.readouterr()
    assert len(json.loads(printed.out)["tasks"]) == 1
    assert os.environ["SWE_TASKS_CACHE"] in printed.err

    assert main(["list", task]) == 0
    assert capsys.readouterr().err == ""
    assert logging.getLogger("swe_tasks").level == logging.NOTSET


def test_the_log_spells_out_control_characters(capsys):
    assert main(["list", "--debug", "no\x1b[2Jtask"]) == 2
    printed = capsys.readouterr().err
    assert "UsageError: no\\x1b[2Jtask" in printed
    assert "\x1b" not in printed


@pytest.mark.sandbox
def test_verbose_tells_of_the_cache_the_sandboxes_and_the_jobs(make_task):
    task = make_task()
    first = cli("verify", task, "--runner", "local", "-v").stderr
    again = cli("verify", task, "--runner", "local", "-v").stderr
    assert "swe_tasks.pipeline.result_cache" in first
    assert "swe_tasks.runners.pool" in first
    assert "swe_tasks.pipeline.result_cache" in again
    assert "swe_tasks.runners.pool" not in again


def test_a_closed_pipe_blames_no_task(make_task):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed_pipe:
        done = subprocess.run(
            command("list", make_task()), stdout=closed_pipe, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (141, b"")
