"""Write a tiny task, run the real tool on it, and read the result."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from textwrap import dedent

from swe_tasks.cli import main

ROOT = Path(__file__).parents[2]
IN_QUICK_TEST = False  # set by conftest.py

BUGGY = "def mean(values):\n    return sum(values) / len(values)\n"
FIXED = BUGGY.replace("    return", "    if not values:\n        return 0\n    return")
TESTS = """\
import os, sys, time, unittest
import pytest
import stats

FIXED = "if not values" in open(stats.__file__).read()

def test_old():
    assert stats.mean([1, 3]) == 2

def test_new():
    assert stats.mean([]) == 0

"""
TEST_FILE = "tests/test_stats.py"
OLD, NEW = f"{TEST_FILE}::test_old", f"{TEST_FILE}::test_new"
MANIFEST = 'schema_version = 1\nrepo = "acme/stats"\ntitle = "mean() accepts an empty list"\n'


class Link(str):
    """In a dictionary of files: a symbolic link to this target."""


class Executable(str):
    """In a dictionary of files: a file with the run bit."""


def write_files(folder, files):
    """Text is dedented, bytes are written as they are, and None deletes."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
        elif content is not None:
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
            path.chmod(0o755 if isinstance(content, Executable) else 0o644)


def git(folder, *arguments, check=True):
    """Real git, deaf to the machine's configuration. Returns its output as bytes."""
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=Tests", "-c", "user.email=tests@example.invalid"]
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, check=check).stdout


def diff(before, changes, *options):
    """The patch that git writes for `changes` to the files `before`."""
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "init", "-q")
        write_files(folder, before)
        git(folder, "add", "-Af")
        tree = git(folder, "write-tree").decode().strip()
        write_files(folder, changes)
        git(folder, "add", "-Af")
        return git(folder, "diff", "--cached", "--binary", "-M", *options, tree)


def write_task(folder, more="", *, base=None, tests=None, solution=None, toml="", files=None):
    """A valid task about `stats.mean`, with whatever is passed in its place or beside it.

    `more` is added to its test file, where `FIXED` tells the phase. `base` is added to its
    snapshot. `tests` and `solution` are changed files, or a patch as bytes. `toml` is added to its
    manifest, and `files` go into the task's folder.
    """
    base = {"stats.py": BUGGY, **(base or {})}
    base = {name: content for name, content in base.items() if content is not None}
    tests = {TEST_FILE: TESTS + dedent(more)} if tests is None else tests
    solution = {"stats.py": FIXED} if solution is None else solution
    write_files(
        folder,
        {
            "task.toml": MANIFEST + dedent(toml),
            "instruction.md": "The mean of no values should be 0, and not an exception.\n",
            "tests/test.patch": tests if isinstance(tests, bytes) else diff(base, tests),
            "solution/code.patch": solution
            if isinstance(solution, bytes)
            else diff(base, solution),
            **{f"base/{name}": content for name, content in base.items()},
            **(files or {}),
        },
    )
    return Path(folder)


def command(*arguments):
    return [sys.executable, "-I", "-m", "swe_tasks", *map(str, arguments)]


def cli(*arguments, env=None, cwd=None, timeout=900):
    """Run the real command. No call may end in a traceback.

    A new process costs about a second, so a quick test gets one only if it gives `env`.
    """
    if IN_QUICK_TEST and env is None:
        return _call_main([str(argument) for argument in arguments], cwd or Path.cwd())
    done = subprocess.run(
        command(*arguments),
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert "\nTraceback (most recent" not in f"\n{done.stderr}", done.stderr
    return done


def _call_main(words, cwd):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.chdir(cwd), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main(words)
        except SystemExit as leaving:  # argparse's
            status = leaving.code
    return subprocess.CompletedProcess(words, status, out.getvalue(), err.getvalue())


def raise_a_bug(*arguments, **options):
    raise KeyError("lost")


def codes(notes):
    return {note["code"] if isinstance(note, dict) else note.code for note in notes}


def processes_with(marker):
    """The ids of the processes whose command line holds `marker`, in containers too."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if marker.encode() in file.read_bytes():
                found.append(int(file.parent.name))
    return found


def eventually(condition, seconds=120):
    """Wait for something that must happen. The limit is generous: this is no timed test."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
