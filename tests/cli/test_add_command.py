"""`swe-tasks add`, as a contributor calls it."""

import pytest

from support import FIXED, NEW, OLD, cli, write_files
from support.clones import Clone, contents
from swe_tasks.task.folder import Task


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path / "stats")


def add(clone, *arguments, runner="local", **options):
    into = clone.folder.parent / "tasks"
    return cli("add", clone, "--into", into, "--runner", runner, *arguments, **options)


def test_a_fix_becomes_a_valid_task_and_nothing_else_changes(clone, tmp_path, runner):
    fix = clone.fix()
    write_files(clone.folder, {"stats.py": "work in progress", "untracked.py": ""})
    write_files(tmp_path, {"config": "[diff]\nnoprefix = true\n[color]\nui = always\n"})
    before = contents(clone.folder)
    done = add(
        clone, "--commit", "HEAD", runner=runner, env={"GIT_CONFIG_GLOBAL": tmp_path / "config"}
    )
    assert done.returncode == 0, done.stderr
    assert contents(clone.folder) == before
    (folder,) = (tmp_path / "tasks").iterdir()
    assert folder.name == f"local__stats-{fix[:10]}"
    evidence = Task(folder).current_evidence
    assert (evidence.verdict, evidence.required) == ("valid", [NEW, OLD])
    written = contents(folder)
    assert {"README.md", "proposal.md", "environment/README.md", "base.lock"} <= written.keys()
    assert not any(bytes(tmp_path) in data for data, _ in written.values())

    again = add(clone, "--commit", fix)
    assert (again.returncode, "already exists" in again.stderr) == (2, True)
    assert contents(folder) == written


@pytest.mark.sandbox
def test_an_invalid_task_is_written_with_the_given_instruction(clone, tmp_path):
    clone.fix("Not a fix (#3)", {"stats.py": FIXED.replace("return 0", "return 1")})
    write_files(tmp_path, {"told.md": "\ufeffThe mean\r\nof nothing".encode()})
    done = add(clone, "--pr", "#3", "--instruction", tmp_path / "told.md")
    assert (done.returncode, "still-failing" in done.stdout) == (1, True)
    assert f"took 1 commit after the base {clone.first[:12]}" in done.stderr
    assert (
        Task(tmp_path / "tasks/local__stats-3").data("instruction.md") == b"The mean\nof nothing\n"
    )


@pytest.mark.parametrize(
    ("path", "lines", "message"),
    [
        ("data.txt", 11 << 10, "its change to the code is past a patch's limit of 10 MB"),
        ("tests/data.txt", 11 << 10, "its change to the tests is past"),
        ("n\udce9.txt", 1, "the file n\\udce9.txt has a name that is not UTF-8"),
        ("tests/test_\udce9.py", 1, "the file tests/test_\\udce9.py has a name"),
    ],
)
@pytest.mark.slow
def test_a_commit_that_no_task_can_hold_writes_nothing(clone, tmp_path, path, lines, message):
    fix = clone.fix(files={path: f"{'#' * 1024}\n" * lines})
    done = add(clone, "--commit", "HEAD")
    assert done.returncode == 2
    assert f"{fix[:12]} can't make a task: {message}" in done.stderr
    assert not (tmp_path / "tasks").exists()


@pytest.mark.slow
def test_an_unusable_file_of_the_base_commit_is_named_by_its_path_in_the_repository(tmp_path):
    clone = Clone(tmp_path / "stats", {"tests/test_\udce9.py": ""})
    fix = clone.fix()
    done = add(clone, "--commit", "HEAD")
    assert done.returncode == 2
    assert f"{fix[:12]} can't make a task: the test file tests/test_\\udce9.py has" in done.stderr


@pytest.mark.parametrize("lost", ["HEAD^:stats.py", "HEAD:stats.py"])
@pytest.mark.slow
def test_a_clone_that_lacks_a_file_writes_nothing(clone, tmp_path, lost):
    clone.fix()
    blob = clone.git("rev-parse", lost)
    (clone.folder / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert add(clone, "--commit", "HEAD").returncode == 2
    assert not (tmp_path / "tasks").exists()


@pytest.mark.parametrize(
    ("content", "message"), [(None, "told.md"), (b" \n", "is empty"), (b"\xff\xfe", "not UTF-8")]
)
@pytest.mark.slow
def test_an_unreadable_instruction_writes_nothing(clone, tmp_path, content, message):
    clone.fix()
    write_files(tmp_path, {"told.md": content})
    done = add(clone, "--commit", "HEAD", "--instruction", tmp_path / "told.md")
    assert (done.returncode, message in done.stderr) == (2, True)
    assert not (tmp_path / "tasks").exists()
