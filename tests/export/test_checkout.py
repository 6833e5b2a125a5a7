import base64
import io
import os
import re
import shutil
import subprocess
import venv
from zipfile import ZipFile

import pytest

from support import BUGGY, FIXED, Executable, Link, cli, git, write_files
from swe_tasks.export.checkout import write_checkout
from swe_tasks.export.eligible import prepare_export
from swe_tasks.export.folders import write_folder
from swe_tasks.export.git_objects import git_folder
from swe_tasks.harness.contract.files import File
from swe_tasks.task.apply import apply_patch, without_protected
from swe_tasks.task.folder import DRAFT_MARK, Task
from swe_tasks.task.model_patch import read_model_patch
from swe_tasks.task.patch import parse_patch
from swe_tasks.task.snapshot import Snapshot

MEAN_OF_NOTHING = ("python", "-c", "import stats; print(stats.mean([]))")


@pytest.fixture
def checkout(tmp_path, session_for):
    def make(folder):
        write_checkout(prepare_export(Task(folder), session_for("local")), tmp_path / "a checkout")
        return tmp_path / "a checkout"

    return make


def run(folder, *command, inside="."):
    call = [folder / ".git/run", *command]
    return subprocess.run(call, cwd=folder / inside, capture_output=True, text=True, timeout=600)


@pytest.mark.sandbox
def test_it_is_one_clean_commit_of_the_snapshot_and_no_more(make_task, tmp_path):
    base = {
        "bin/tool": Executable("#!/bin/sh\n"),
        'a "b"/é.txt': b"one\r\ntwo\n",
        "link": Link("stats.py"),
        ".gitignore": "*.txt\n",
        ".gitattributes": "* text=auto\n",
    }
    task = make_task(base=base, files={"tests/test.sh": "pytest tests/test_stats.py"})
    folder = tmp_path / "new/checkout"

    done = cli("checkout", task, folder)

    assert (done.returncode, done.stdout) == (0, (task / "instruction.md").read_text())
    assert set(git(folder, "ls-files", "-z").decode().split("\0")) == {*base, "stats.py", ""}
    assert git(folder, "rev-list", "--all", "--count") == b"1\n"
    assert git(folder, "fsck", "--strict", "--unreachable") == b""
    assert git(folder, "status", "--porcelain", "--ignored") == b""
    (folder / ".git/index").unlink()  # so that git compares contents
    git(folder, "reset")
    assert git(folder, "status", "--porcelain") == b""
    script = (folder / ".git/run").read_text()
    packed = ZipFile(io.BytesIO(base64.b64decode(re.search('"""(.*)"""', script, re.S)[1])))
    order = packed.read("bundle.json").decode()
    for secret in ("test_stats", "test_new", task.name, base64.b64encode(FIXED.encode()).decode()):
        assert secret not in script + order


def test_run_sees_edits_and_the_agents_own_tests(make_task, checkout):
    folder = checkout(make_task())
    assert "ZeroDivisionError" in run(folder, *MEAN_OF_NOTHING).stderr

    test = "import stats\ndef test_it():\n    assert stats.mean([]) == 0\n"
    write_files(folder, {"stats.py": FIXED, "tests/test_mine.py": test})

    assert "1 passed" in run(folder, "pytest", "test_mine.py", inside="tests").stdout
    assert run(folder, "sh", "-c", "echo kept >out; exit 7").returncode == 7
    assert (folder / "out").read_text() == "kept\n"
    assert run(folder, "no-such-program").returncode == 125
    assert run(folder).returncode == 2


def test_run_builds_first_and_shows_why_a_build_fails(make_task, checkout):
    task = make_task(
        base={"stats.py": None, "stats.txt": BUGGY},
        solution={"stats.txt": FIXED},
        toml="[runtime]\nbuild = 'command'\ncommand = 'cp stats.txt stats.py'\n",
    )
    folder = checkout(task)
    write_files(folder, {"stats.txt": FIXED})
    done = run(folder, *MEAN_OF_NOTHING)
    assert (done.stdout, done.stderr) == ("0\n", "run: building\n")

    (folder / "stats.txt").unlink()
    done = run(folder, *MEAN_OF_NOTHING)
    assert done.returncode == 125
    assert "stats.txt" in done.stderr


def test_run_shows_a_compilers_error_that_the_build_has_passed_over(make_task, checkout):
    toml = "[runtime]\nbuild = 'command'\ncommand = 'cc -c optional.c || true'\n"
    folder = checkout(make_task(base={"optional.c": "int x;\n"}, toml=toml))
    write_files(folder, {"optional.c": "int x = y;\n"})
    done = run(folder, "true")
    assert (done.returncode, "optional.c:1:9: error" in done.stderr) == (0, True)


def test_diff_takes_ignored_sources_and_leaves_what_tools_made(make_task, checkout):
    folder = checkout(make_task(base={".gitignore": "build/\nlib/\n*.log\n*.so\n"}))
    write_files(folder, {"stats.py": FIXED})
    git(folder, "commit", "-am", "Fix")
    sources = {"shapes/build/é.py": "Z = 0\n", "lib/new.py": "", "plain.bin": b"\0"}
    litter = {
        "shapes/build/__pycache__/z.pyc": b"\0",
        ".mypy_cache/a.json": "{}",
        ".venv/bin/python": Link("/usr/bin/python3"),
        "build/CMakeCache.txt": "x\n",
        "build/a.o": b"\0",
        "fast.so": b"\0",
        "huge.log": b"x\n" * (1 << 20),
    }
    write_files(folder, sources | litter)
    git(folder, "init", "empty")

    done = subprocess.run([folder / ".git/diff"], capture_output=True, check=True)

    assert set(parse_patch(done.stdout, "patch").paths) == {"stats.py", *sources}
    assert b"'build' looks built" in done.stderr
    assert git(folder, "diff", "--cached") == b""


@pytest.fixture
def repository(tmp_path):
    """A checkout, and a function that gives the changes which `grade` makes of its `.git/diff`."""
    texts = {"stats.py": BUGGY, "uv.lock": "a\n", "old/a.py": "a\n", "old/tests/b.py": "b\n"}
    files = {path: File.of(text) for path, text in texts.items()}
    folder = tmp_path / "checkout"
    write_folder(folder, {**files, **git_folder(files)})

    def graded():
        done = subprocess.run([folder / ".git/diff"], capture_output=True, check=True)
        snapshot = Snapshot(None, files)
        patch, _ = read_model_patch(done.stdout, lambda: snapshot)
        return apply_patch(without_protected(patch, ())[0], snapshot), done.stderr.decode()

    return folder, graded


def test_diff_leaves_out_what_grade_could_not_take(repository):
    folder, graded = repository
    venv.create(folder / "sandbox", symlinks=True)
    huge = (b"x" * 99 + b"\n") * 110_000
    litter = {"uv.lock": huge, "run.csv": huge, "made.py": huge, "py": Link("/usr/bin/python3")}
    litter |= {"helper.py": Link("../helper.py"), "d/" * 600 + "x": "", "x ": ""}
    write_files(folder, {"stats.py": FIXED, "table.json": "{}", "clone/a.py": "", **litter})
    git(folder / "clone", "init")

    changes, said = graded()

    assert changes == {"stats.py": File.of(FIXED), "table.json": File.of("{}")}
    assert said.count("is left out") == len(litter) + 2
    assert "sandbox (a virtual environment)" in said


def test_diff_goes_by_the_snapshot_whatever_was_done_with_git(repository):
    folder, graded = repository
    write_files(folder, {"stats.py": FIXED, "py": Link("/usr/bin/python3")})
    git(folder, "add", "-A")
    git(folder, "commit", "--amend", "-m", "Fix")
    git(folder, "rm", "--cached", "uv.lock")
    shutil.move(folder / "old", folder / "new")
    write_files(folder, {"old": Link("new")})

    moved = {"old/a.py": None, "new/a.py": File.of("a\n")}
    assert graded()[0] == {"stats.py": File.of(FIXED), **moved}


def test_diff_prints_no_patch_if_the_edits_to_sources_are_too_large(repository):
    folder, _ = repository
    write_files(folder, {"stats.py": (b"#" * 99 + b"\n") * 110_000})
    done = subprocess.run([folder / ".git/diff"], capture_output=True)
    assert (done.returncode, done.stdout, b"limit of 10 MB" in done.stderr) == (1, b"", True)


@pytest.mark.sandbox
def test_a_drafted_instruction_goes_out_with_a_warning_and_without_its_mark(make_task, tmp_path):
    task = make_task(files={"instruction.md": f"{DRAFT_MARK}\n\n# Mend `mean`\n"})

    done = cli("checkout", task, tmp_path / "out")

    assert (done.returncode, done.stdout) == (0, "# Mend `mean`\n")
    assert "instruction.md is still a draft" in done.stderr


@pytest.mark.sandbox
def test_an_invalid_task_is_refused(make_task, tmp_path):
    done = cli("checkout", make_task(solution={"other.py": "x = 1\n"}), tmp_path / "out")

    assert (done.returncode, done.stdout) == (1, "")
    assert "its verdict is invalid" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_folder_in_use_is_left_alone(make_task, tmp_path):
    write_files(tmp_path / "out", {"mine": "work"})

    done = cli("checkout", make_task(), tmp_path / "out")

    assert done.returncode == 2
    assert os.listdir(tmp_path / "out") == ["mine"]
