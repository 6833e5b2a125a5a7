"""The recipe for a task by hand runs as written."""

import os
import re
import subprocess

from support import ROOT, write_files
from support.clones import FIX, START, Clone, contents


def test_it_takes_the_commit_whole_whatever_its_attributes_say(tmp_path):
    page = (ROOT / "docs/how-to/add-a-task.md").read_text()
    recipe = re.search(r"### By hand\n.*?```sh\n(.*?)\$EDITOR", page, re.DOTALL)[1]
    files = {".gitattributes": "tests export-ignore\nv export-subst\n", "v": "$Format:%H$\n"}
    clone = Clone(tmp_path / "stats", files)
    write_files(clone, {**FIX, "tests/data": "new\n"})
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    subprocess.run(["bash", "-ec", recipe], cwd=clone, env=env, check=True)
    [task] = (tmp_path / "tasks").iterdir()
    base = {path: data.decode() for path, (data, _) in contents(task / "base").items()}
    assert base == START | files
    for patch, paths in [
        ("tests/test.patch", ["tests/data", "tests/test_stats.py"]),
        ("solution/code.patch", ["stats.py"]),
    ]:
        assert re.findall(r"\+\+\+ b/(.*)", (task / patch).read_text()) == paths
