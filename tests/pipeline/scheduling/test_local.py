"""The executor of this process, and the end of its session."""

import json
import threading
from contextlib import closing

from swe_tasks.cli import main
from swe_tasks.pipeline.scheduling.dispatch import open_executor
from swe_tasks.pipeline.scheduling.executor import TaskCall
from swe_tasks.pipeline.scheduling.session import silent


def raise_a_bug(task, session):
    raise KeyError("lost")


def test_a_call_that_raises_gets_its_error_result_and_stops_no_other(tmp_path):
    calls = {
        "bad": TaskCall(tmp_path / "one", raise_a_bug, repr),
        "good": TaskCall(tmp_path / "two", lambda task, session: task.id, repr),
    }
    with closing(open_executor(None, "local", 1, silent)) as executor:
        assert dict(executor.run(calls)) == {"bad": "KeyError('lost')", "good": "two"}


def test_closing_cancels_the_calls_that_have_not_started(tmp_path):
    closed = threading.Event()
    threads = []

    def wait_unless_first(task, session):
        threads.append(threading.current_thread())
        return task.id == "0" or closed.wait(60)

    calls = {n: TaskCall(tmp_path / str(n), wait_unless_first, repr) for n in range(9)}
    with closing(open_executor(None, "local", 1, silent)) as executor:
        assert next(executor.run(calls)) == (0, True)
    closed.set()
    for thread in threads:
        thread.join()
    assert len(threads) <= 3  # the first, and one that waited on each of the two threads


def test_a_bug_in_one_tasks_check_is_its_problem_and_exits_with_3(make_task, monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    monkeypatch.setattr("swe_tasks.pipeline.grade.many.require_gradable", raise_a_bug)
    assert main(["grade", "gold", "--tasks", str(make_task()), "--runner", "local", "--json"]) == 3
    [problem] = json.loads(capsys.readouterr().out)["problems"]
    assert problem["code"] == "task-error"
    assert "swe-tasks has a bug: KeyError('lost')" in problem["message"]
