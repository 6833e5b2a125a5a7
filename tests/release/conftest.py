import shutil

import pytest

from .stored import STORED

collect_ignore = ["v1"]


@pytest.fixture
def work(tmp_path):
    """A copy of all that the release stored, for commands to run in."""
    return shutil.copytree(STORED, tmp_path / "work", symlinks=True)
