"""An origin in the cache is made again if it is damaged, and is named after all that shapes it."""

import io
import os
from zipfile import ZipFile

import pytest

from support import git, write_files
from support.limits import cut_short, overwrite_middle
from swe_tasks.task import origins

SOURCE = "x = 1\n" * 200


@pytest.fixture
def wheel(tmp_path):
    with ZipFile(tmp_path / "pkg.whl", "w") as archive:
        archive.writestr("pkg/a.py", SOURCE)
        archive.writestr("pkg/b.py", SOURCE)
    return tmp_path / "pkg.whl"


def commit_of(folder, files):
    write_files(folder, files)
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start", "--allow-empty")
    return git(folder, "rev-parse", "HEAD").decode().strip()


@pytest.mark.parametrize("damage", [cut_short, overwrite_middle])
def test_a_damaged_archive_is_made_again(tmp_path, wheel, damage):
    commit = commit_of(tmp_path / "repo", {"a.py": SOURCE, "b.py": SOURCE})
    for make in (
        lambda: origins.git_origin(str(tmp_path / "repo"), commit),
        lambda: origins.wheel_origin(wheel, "a hash", {"pkg": "pkg"}),
        lambda: origins.origin_without(origins.commit_archive(commit), ["a.py"]),
    ):
        whole = make().read_bytes()
        damage(make())
        assert make().read_bytes() == whole


def test_an_archive_that_is_cut_short_does_not_pass_for_a_zip_file_in_it(tmp_path):
    inner = io.BytesIO()
    with ZipFile(inner, "w") as archive:
        archive.writestr("data.txt", "data")
    commit = commit_of(tmp_path / "repo", {"a.zip": inner.getvalue(), "b.py": SOURCE})
    archive = origins.git_origin(str(tmp_path / "repo"), commit)
    os.truncate(archive, archive.stat().st_size - 500)
    assert not origins.commit_archive(commit).exists()


def test_an_archive_without_files_is_whole(tmp_path):
    commit = commit_of(tmp_path, {})
    origins.git_origin(str(tmp_path), commit)
    assert origins.commit_archive(commit).exists()


def test_each_input_is_in_an_archives_name(wheel, monkeypatch):
    first = origins.wheel_origin(wheel, "a hash", {"pkg": "pkg"})
    second = origins.wheel_origin(wheel, "a hash", {"src/pkg": "pkg"})
    archives = [
        *(first, second, origins.wheel_origin(wheel, "another hash", {"pkg": "pkg"})),
        origins.origin_without(first, ["pkg/a.py"]),
        origins.origin_without(first, ["pkg/b.py"]),
        origins.origin_without(second, ["pkg/b.py"]),
    ]
    monkeypatch.setattr(origins, "_COMPILED_SUFFIXES", (".bin",))
    archives.append(origins.wheel_origin(wheel, "a hash", {"pkg": "pkg"}))
    assert len(set(archives)) == len(archives)
