import gc
import json
import shutil
import subprocess
import tomllib
import tracemalloc
from dataclasses import replace

import pyarrow.parquet
import pytest

from support import BUGGY, FIXED, NEW, OLD, TEST_FILE, Executable, cli, command, git, write_files
from support.limits import limited
from swe_tasks import settings
from swe_tasks.export import harbor, images, parquet, swebench
from swe_tasks.export.eligible import prepare_export, select_exportable
from swe_tasks.export.exported_task import ExportedTask, name_in_a_log
from swe_tasks.export.images import origin_tag, task_tag
from swe_tasks.export.swebench import row
from swe_tasks.task.folder import Task
from swe_tasks.task.sets import set_version


def export(format, out, *arguments):
    return cli("export", *arguments, "--format", format, "--out", out, "--runner", "local")


def contents(path):
    files = [path] if path.is_file() else filter(lambda p: p.is_file(), path.rglob("*"))
    return {file.relative_to(path): file.read_bytes() for file in files}


@pytest.fixture
def exported(session_for):
    return lambda folder: prepare_export(Task(folder), session_for("local"))


@pytest.mark.sandbox
def test_only_valid_tasks_go_out_and_the_others_are_named(make_task, tmp_path):
    valid = make_task(toml='[source]\ncreated_at = 2021-06-01\nversion = "1.10"')
    broken = make_task(toml="colour = 1")

    done = export("swebench", tmp_path / "new/rows.jsonl", valid.parent, "--json")

    [line] = (tmp_path / "new/rows.jsonl").read_text().splitlines()
    written, said = json.loads(line), json.loads(done.stdout)
    assert (written["FAIL_TO_PASS"], written["PASS_TO_PASS"]) == ([NEW], [OLD])
    assert written["problem_statement"] == (valid / "instruction.md").read_text()
    assert (written["created_at"], written["version"]) == ("2021-06-01T00:00:00Z", "1.10")
    assert said["tasks"] == [{"id": valid.name, "image": written["image"]}]
    assert [task["id"] for task in said["left_out"]] == [broken.name]
    assert "unknown key `colour`" in done.stderr
    assert done.returncode == 1

    assert export("swebench", tmp_path / "new/rows.jsonl", broken).returncode == 1
    assert (tmp_path / "new/rows.jsonl").read_text() == f"{line}\n"


@pytest.mark.parametrize("format", ["swebench", "parquet", "harbor"])
@pytest.mark.sandbox
def test_the_same_task_gives_the_same_bytes_however_it_was_saved(make_task, tmp_path, format):
    task = make_task()
    copy = shutil.copytree(task, tmp_path / "elsewhere" / task.name)
    for name in ("task.toml", "instruction.md", "tests/test.patch", "solution/code.patch"):
        text = (copy / name).read_bytes()
        (copy / name).write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))

    assert export(format, tmp_path / "out", task).returncode == 0
    first = contents(tmp_path / "out")
    assert export(format, tmp_path / "out", copy, "--jobs", 1).returncode == 0

    assert contents(tmp_path / "out") == first


def test_parquet_holds_the_rows_that_its_card_points_to(make_task, tmp_path, exported):
    task = make_task()

    export("parquet", tmp_path / "out", task)

    card = (tmp_path / "out/README.md").read_text()
    assert "    path: test.parquet\n" in card
    assert "| exact | 1 |" in card
    table = pyarrow.parquet.read_table(tmp_path / "out/test.parquet")
    assert table.to_pylist() == [row(exported(task)) | {"set_version": set_version([task])}]


@pytest.mark.sandbox
def test_a_harbor_export_replaces_an_earlier_one(make_task, tmp_path):
    first, second = make_task(), make_task()
    export("harbor", tmp_path / "out", first)
    export("harbor", tmp_path / "out", second)

    [folder] = (tmp_path / "out").iterdir()
    assert folder.name == second.name
    assert tomllib.loads((folder / "task.toml").read_text())["agent"]["user"] == "agent"


@pytest.mark.parametrize("format", ["swebench", "parquet", "harbor"])
def test_other_files_are_never_overwritten(make_task, format):
    task = make_task(files={"README.md": "mine"})
    before = contents(task.parent)

    assert export(format, task if format == "parquet" else task.parent, task).returncode == 2
    assert contents(task.parent) == before


@pytest.mark.parametrize(
    ("format", "mine"),
    [
        ("harbor", "handmade/tests/evaluate.py"),
        ("harbor", "ID/tests/.notes"),
        ("harbor", "ID/task.toml"),
        ("parquet", "README.md"),
        ("parquet", "test.parquet"),
        ("swebench", ""),
    ],
)
@pytest.mark.sandbox
def test_what_was_added_to_an_earlier_export_is_never_lost(make_task, tmp_path, format, mine):
    task, out = make_task(), tmp_path / "out"
    export(format, out, task)
    path = out / mine.replace("ID", task.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write('{"instance_id": "mine"}\n')
    before = contents(out)

    done = export(format, out, task)

    assert (done.returncode, contents(out)) == (2, before)
    assert "is in the way" in done.stderr


@pytest.mark.parametrize("out", ["-", "/dev/stdout", "/dev/fd/FD"])
@pytest.mark.sandbox
def test_a_stream_gets_the_rows_alone_after_what_it_holds(make_task, tmp_path, out):
    task, file = make_task(), tmp_path / "rows.jsonl"
    file.write_text('{"instance_id": "earlier"}\n')

    with file.open("a") as stream:
        name = out.replace("FD", str(stream.fileno()))
        call = command("export", task, "--format", "swebench", "--out", name, "--runner", "local")
        stdout = stream if name == out else None
        subprocess.run(call, stdout=stdout, pass_fds=[stream.fileno()], cwd=tmp_path, check=True)

    ids = [json.loads(line)["instance_id"] for line in file.read_text().splitlines()]
    assert ids == ["earlier", task.name]


@pytest.mark.parametrize("out", ["-", "/dev/stdout"])
@pytest.mark.parametrize("options", [["harbor"], ["parquet"], ["swebench", "--json"]])
@pytest.mark.slow
def test_stdout_is_refused_where_it_cannot_hold_the_export(make_task, tmp_path, out, options):
    done = cli("export", make_task(), "--out", out, "--format", *options, cwd=tmp_path)

    assert (done.returncode, done.stdout, "stdout. Give --out" in done.stderr) == (2, "", True)


def test_git_applies_the_patches_whatever_they_change(make_task, tmp_path, exported):
    base = {"latin.txt": b"caf\xe9\n", "dos.txt": b"a\r\nb\r\n", "old name": "x\n", "tool": "y\n"}
    solution = {
        "stats.py": FIXED,
        "latin.txt": b"th\xe9\n",
        "dos.txt": b"a\r\nc\r\n",
        "old name": None,
        "né w": "x\n",
        "tool": Executable("y\n"),
    }
    task = exported(make_task(base=base, solution={**solution, "conftest.py": "protected = 1\n"}))
    write_files(tmp_path / "got", {"stats.py": BUGGY, **base})
    write_files(tmp_path / "wanted", solution)
    write_files(tmp_path, {"patch": task.patch.encode(), "tests": task.test_patch.encode()})

    git(tmp_path / "got", "apply", "../patch")
    assert contents(tmp_path / "got") == contents(tmp_path / "wanted")
    assert (tmp_path / "got/tool").stat().st_mode & 0o100
    git(tmp_path / "got", "apply", "../tests")
    assert (tmp_path / "got" / TEST_FILE).exists()


def test_tasks_share_an_image_unless_their_snapshots_differ(make_task, exported):
    first, other_tests = exported(make_task()), exported(make_task("def test_more(): pass"))
    other_base = exported(make_task(base={"extra.py": ""}))

    assert task_tag(first) == task_tag(other_tests) != task_tag(other_base)
    assert origin_tag(first) == origin_tag(other_base)


def test_the_base_image_and_the_code_that_builds_are_in_the_tags(make_task, exported, monkeypatch):
    task = exported(make_task())
    tags = [origin_tag(task), task_tag(task)]
    for change in (
        lambda: monkeypatch.setenv("SWE_TASKS_BASE_IMAGE", "another-image"),
        lambda: monkeypatch.setattr(images, "_dockerfiles", lambda: ["edited"]),
        lambda: monkeypatch.setattr(images, "_source_hash", lambda paths: "edited"),
        lambda: monkeypatch.setattr(images, "_provision_script", lambda program: "edited"),
    ):
        change()
        settings.load()
        tags += [origin_tag(task), task_tag(task)]
    assert len(set(tags)) == len(tags)


@pytest.mark.parametrize("writer", [swebench, parquet, harbor])
def test_an_export_is_streamed_and_a_full_disk_keeps_the_earlier_one(
    make_task, session_for, tmp_path, monkeypatch, writer
):
    folder, out = make_task(), tmp_path / "exports/out"
    [task], _ = select_exportable([folder], session_for("local"), writer.entry, tmp_path)
    gc.collect()
    kept = [found for found in gc.get_objects() if type(found) is ExportedTask]
    assert task.id not in [found.id for found in kept]
    tasks = [replace(task, id=f"task-{number}") for number in range(40)]
    size = task.entry_file.stat().st_size
    writer.write([task], out)
    monkeypatch.setattr(parquet, "_ROWS_IN_A_GROUP", 2)

    tracemalloc.start()
    writer.write(tasks, out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(tasks) * size / 2

    before = contents(out.parent)
    with limited("FSIZE", size // 4), pytest.raises(OSError):
        writer.write([task], out)
    assert contents(out.parent) == before


@pytest.mark.parametrize(
    ("test", "name"),
    [
        ("t.py::t[a - é 5%]", "t.py::t[a - é 5%]"),
        ("t.py::t[a  b]", "t.py::t[a%20 b]"),
        ("t.py::t[a%20 b]", "t.py::t[a%2520 b]"),
        ("t.py::t[10m]", "t.py::t%5B10m]"),
    ],
)
def test_an_id_is_respelled_only_where_the_log_parser_would_change_it(test, name):
    assert name_in_a_log(test) == name
