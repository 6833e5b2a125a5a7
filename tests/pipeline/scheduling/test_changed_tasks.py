import shutil

import pytest

from support import MANIFEST, git, write_files
from swe_tasks.errors import UsageError
from swe_tasks.pipeline.scheduling.changed_tasks import changed_since
from swe_tasks.task.discover import find_tasks

ALL = ["a-1", "a-12", "é 3"]


@pytest.fixture
def clone(tmp_path):
    git(tmp_path, "init", "-qb", "main")
    files = {f"tasks/{id}/task.toml": MANIFEST for id in ALL}
    commit(tmp_path, files | {"tasks/a-1/base/x.py": "x = 1\n", ".gitignore": "*.pyc\n"})
    git(tmp_path, "checkout", "-qb", "work")
    return tmp_path


def commit(clone, files):
    write_files(clone, files)
    git(clone, "add", "-A")
    git(clone, "commit", "-qm", "Change")


def selected(clone, revision="main"):
    return [folder.name for folder in changed_since(revision, find_tasks([clone / "tasks"]))]


@pytest.mark.parametrize("change", [commit, write_files])
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tasks/a-1/base/x.py": "x = 2\n"}, ["a-1"]),
        ({"tasks/é 3/verified.json": "{}"}, ["é 3"]),
        ({"tasks/a-1/base/x.py": None, "tasks/a-12/base/x.py": "x = 1\n"}, ["a-1", "a-12"]),
        ({"tasks/new/task.toml": MANIFEST}, ["new"]),
        ({"tasks/a-12/task.toml": None}, []),
        ({"tasks/a-1/base/pyproject.toml": "\n"}, ["a-1"]),
        ({"README.md": "Hello", "results/1.json": "{}", "tasks/a-1/base/x.pyc": ""}, []),
        ({"swe_tasks/harness/plugin.py": "\n"}, ALL),
        ({"docker/runtime.Dockerfile.j2": "\n"}, ALL),
        ({"requirements.txt": "swe-tasks==9\n"}, ALL),
    ],
)
def test_what_a_change_selects(clone, change, files, expected):
    change(clone, files)
    assert selected(clone) == expected


def test_what_the_target_branch_has_gained_is_no_change(clone):
    commit(clone, {"tasks/a-12/instruction.md": "Ours"})
    git(clone, "checkout", "-q", "main")
    commit(clone, {"tasks/a-1/instruction.md": "Theirs", "swe_tasks/new.py": "\n"})
    git(clone, "checkout", "-q", "work")
    assert selected(clone) == ["a-12"]


@pytest.mark.parametrize("revision", ["nowhere", "--all", ""])
def test_an_unknown_revision_is_never_taken_for_no_change(clone, revision):
    with pytest.raises(UsageError, match="has no revision"):
        selected(clone, revision)


def test_tasks_outside_a_repository(clone):
    shutil.rmtree(clone / ".git")
    with pytest.raises(UsageError, match="in a git repository"):
        selected(clone)
