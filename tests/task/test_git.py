"""Our git commands ignore the repository that the caller's environment names, as in a hook."""

import os
from pathlib import Path
from zipfile import ZipFile

import pytest

from support import git
from support.clones import Clone, contents
from swe_tasks.authoring.git.history import open_history
from swe_tasks.errors import TaskError
from swe_tasks.task.git import Repo, isolated_git
from swe_tasks.task.origins import git_origin


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path / "stats")


@pytest.fixture(params=["GIT_DIR", "all"])
def in_a_hook(request, tmp_path, monkeypatch):
    """Name another repository in the environment. Neither of the two may change."""
    other = tmp_path / "other.git"
    git(tmp_path, "init", "--bare", other)
    monkeypatch.setenv("GIT_DIR", str(other))
    if request.param == "all":
        monkeypatch.setenv("GIT_COMMON_DIR", str(other))
        monkeypatch.setenv("GIT_WORK_TREE", str(tmp_path))
        monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(other / "objects"))

    def state():
        variables = {name: value for name, value in os.environ.items() if name.startswith("GIT_")}
        return variables, contents(other)

    before = state()
    yield
    assert state() == before


def test_an_origin_is_fetched(clone, in_a_hook):
    with ZipFile(git_origin(str(clone), clone.first)) as archive:
        assert archive.read("stats.py") == (clone.folder / "stats.py").read_bytes()


def test_a_shallow_clones_history_is_read_and_completed(clone, tmp_path, in_a_hook):
    clone.fix()
    git(tmp_path, "clone", "--depth=1", f"file://{clone}", "shallow")
    with open_history(str(tmp_path / "shallow")) as history:
        assert not history.repo.bare
        assert history.commit("HEAD").base == clone.first


def test_a_urls_history_is_read(clone, in_a_hook):
    clone.fix()
    with open_history(f"file://{clone}") as history:
        assert history.repo.bare
        assert history.commit("HEAD").base == clone.first


def test_a_linked_worktree_shares_its_clones_objects(clone, tmp_path, in_a_hook):
    clone.git("worktree", "add", tmp_path / "linked")
    with Repo(tmp_path / "linked") as repo:
        assert Path(repo.common_dir).samefile(clone.folder / ".git")
        assert repo.commit("HEAD").hexsha == clone.first


def test_isolated_git_keeps_to_its_folder(tmp_path, in_a_hook):
    folder = tmp_path / "own"
    folder.mkdir()
    (folder / "file").write_text("content")
    isolated_git(folder).init()
    isolated_git(folder).add("file")
    assert git(folder, "show", ":file") == b"content"


def test_a_commit_that_the_origin_lacks_is_the_manifests_fault(clone):
    with pytest.raises(TaskError) as raised:
        git_origin(str(clone), "1" * 40)
    assert raised.value.file == "task.toml"
    assert raised.value.cause == f"{clone} has no commit {'1' * 40}"
