import os
from pathlib import Path

import pytest

from support import write_files
from swe_tasks.export.folders import staging


@pytest.mark.parametrize("moves_done", range(5))
def test_ctrl_c_between_two_renames_leaves_one_whole_export(tmp_path, monkeypatch, moves_done):
    write_files(tmp_path, {"a/file": "old", "b/file": "old"})
    moves, rename = [], Path.replace

    def interrupted(source, target):
        moves.append(source)
        if moves_done == 0 and len(moves) == 1:
            raise KeyboardInterrupt
        rename(source, target)
        if len(moves) == moves_done:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt), staging(tmp_path, replacing=["a", "b"]) as new:
        write_files(new, {"a/file": "new", "c/file": "new"})

    found = {name: (tmp_path / name / "file").read_text() for name in os.listdir(tmp_path)}
    assert found == ({"a": "new", "c": "new"} if moves_done == 4 else {"a": "old", "b": "old"})
