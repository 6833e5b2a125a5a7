"""Many small tasks of mixed verdicts, and a way to find what their runs leave behind."""

import contextlib
import json
import os
import shutil
import time
from pathlib import Path

import pytest

from support import FIXED, write_task
from swe_tasks import cache

_KINDS = [
    ("valid", {}),
    ("invalid", {"solution": {"stats.py": FIXED.replace("sum(values)", "0")}}),
    ("valid", {"more": "def test_child():\n    os.system('setsid sleep 600 &')"}),
    ("invalid", {"more": "def test_crash():\n    os._exit(0)"}),
    ("valid", {"more": "def test_litter(tmp_path):\n    (tmp_path / 'left').mkdir(mode=0)"}),
]


def write_fleet(folder, size):
    """Returns the verdict that each task deserves, by id."""
    expected = {}
    for number in range(size):
        verdict, options = _KINDS[number % len(_KINDS)]
        expected[write_task(folder / f"acme__fleet-{number:03}", **options).name] = verdict
    return expected


def findings(document):
    """All of a result file that must not depend on how the run went."""
    fields = ("verdict", "reasons", "warnings", "fail_to_pass", "pass_to_pass", "tests")
    return {task["id"]: {f: task[f] for f in fields} for task in json.loads(document)["tasks"]}


def own_machine(folder):
    """The variables for a run with its own results and temporary folder. Downloads are shared."""
    (folder / "tmp").mkdir(parents=True)
    (folder / "cache").mkdir()
    for area in ("pins", "wheels", "environments", "images"):
        if cache.path(area).exists():
            (folder / "cache" / area).symlink_to(cache.path(area))
    return {"TMPDIR": str(folder / "tmp"), "SWE_TASKS_CACHE": str(folder / "cache")}


def processes_of(folder):
    """The processes whose command or environment names `folder`."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        for part in ("cmdline", "environ"):
            with contextlib.suppress(OSError):
                if os.fsencode(f"{folder}/") in (process / part).read_bytes():
                    found[int(process.name)] = (process / "cmdline").read_bytes()[:80]
    return found


def until(condition, patience=120):
    """Wait for `condition` to be true, and return whether it is."""
    deadline = time.monotonic() + patience
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


def program(*names):
    """The first of these that is installed. Without one the test is skipped, but fails in CI."""
    for path in filter(None, map(shutil.which, names)):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on the PATH")
