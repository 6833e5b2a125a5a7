"""A change on its way to another machine."""

import shutil

from support import FIXED
from support.clones import Clone
from swe_tasks.authoring.git.history import open_history
from swe_tasks.authoring.git.packed_change import PackedChange
from swe_tasks.authoring.git.repository import open_repo
from swe_tasks.authoring.git.tags import version_at


def test_it_has_its_files_and_its_version_without_the_clone(tmp_path):
    clone = Clone(tmp_path / "stats")
    clone.git("tag", "-am", "Release", "h5stats-2.13.1")
    clone.commit("Explain", {"README.md": "Means.\n"})
    clone.git("tag", "nightly")
    clone.fix()
    clone.git("tag", "v3.0")
    with open_history(str(clone)) as history:
        packed = PackedChange.of(history.commit("HEAD"))
    shutil.rmtree(clone)

    with packed.opened() as change, open_repo(change.git_dir) as repo:
        assert repo.git.show(f"{change.head}:stats.py") == FIXED.strip()
        assert repo.git.show(f"{change.base}:README.md") == "Means."
        assert version_at(repo, change.base) == "2.13"
