"""What `add`, `mine` and `import` do about a bug of our own, and what they log."""

import json

import pytest

from support import raise_a_bug, write_files
from support.clones import Clone
from swe_tasks.cli import main


@pytest.fixture
def clone(tmp_path):
    clone = Clone(tmp_path / "stats")
    clone.fix()
    return clone


@pytest.fixture
def community(tmp_path):
    """Two community folders, each with a patch of no changes."""
    files = {f"acme__stats-{number}/tests/test.patch": "" for number in (1, 2)}
    write_files(tmp_path / "community", files)
    return tmp_path / "community"


@pytest.fixture
def run(tmp_path, capsys):
    """Run a command into `tmp_path/tasks`. Returns its status and what it printed."""

    def run_command(*words):
        status = main([*map(str, words), "--into", str(tmp_path / "tasks")])
        return status, capsys.readouterr()

    return run_command


@pytest.mark.parametrize("step", ["plan.split", "add.write_sources"])
@pytest.mark.parametrize("words", [["add", "--commit=HEAD"], ["mine"]])
def test_a_bug_in_add_or_mine_exits_with_3(run, clone, tmp_path, monkeypatch, step, words):
    monkeypatch.setattr(f"swe_tasks.authoring.commits.{step}", raise_a_bug)
    status, printed = run(*words, clone, "--runner=local")
    assert status == 3
    assert "swe-tasks has a bug: KeyError('lost')" in printed.out + printed.err
    assert "Traceback" not in printed.err

    status, printed = run(*words, clone, "--runner=local", "--debug")
    assert status == 3
    assert "in raise_a_bug" in printed.err
    assert not list(tmp_path.glob("tasks/*"))


def test_a_bug_in_import_is_each_folders_error(run, community, tmp_path, monkeypatch):
    monkeypatch.setattr("swe_tasks.authoring.community.importer.read_facts", raise_a_bug)
    status, printed = run("import", community, "--json", "--debug")
    assert status == 3
    first, second = json.loads(printed.out)["tasks"]
    assert (first["status"], second["status"]) == ("error", "error")
    assert "swe-tasks has a bug: KeyError('lost')" in first["notes"][0]["message"]
    assert "in raise_a_bug" in printed.err
    assert not list(tmp_path.glob("tasks/*"))


def test_verbose_tells_why_mine_drops_a_commit(run, clone):
    status, printed = run("mine", clone, "--rev=HEAD^", "--runner=local", "-v")
    assert status == 0
    assert f"dropped: {clone.first[:12]} is the first commit" in printed.err


def test_verbose_tells_what_import_reads_and_writes(run, community, tmp_path):
    status, printed = run("import", community, "-v")
    assert status == 0
    assert "the documents give the repository 'acme/stats'" in printed.err
    assert f"wrote {tmp_path / 'tasks/acme__stats-2'}" in printed.err
