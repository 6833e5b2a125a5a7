"""What the other commands print and export still has all that it had in the release."""

import json
import os
import tomllib

import pytest

from support import cli
from support.clones import Clone

from .stored import STORED, VARYING, lost, printed, stored

LOCAL = ("--runner", "local")
EXPORTED = ("tasks/acme__stats-1", "tasks/acme__stats-4", "tasks/acme__stats-5")


def released_rows():
    return read_rows(STORED / "outputs/swebench.jsonl")


def read_rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_matrix(work):
    today = printed("matrix", "tasks", "--shards", "2", cwd=work)
    assert lost(stored("outputs/matrix.json"), today, {"runtimes", "seconds"}) == []


def test_import(work):
    today = printed("import", "community", "--into", "imported", "--json", cwd=work)
    assert lost(stored("outputs/import.json"), today, VARYING) == []


@pytest.mark.sandbox
def test_doctor():
    assert lost(stored("outputs/doctor.json"), printed("doctor", "--json"), {"ok", "detail"}) == []


@pytest.mark.sandbox
def test_mine(tmp_path):
    Clone(tmp_path / "clone").fix()
    today = printed("mine", "clone", "--into", "mined", "--json", *LOCAL, cwd=tmp_path)
    assert lost(stored("outputs/mine.json"), today, {*VARYING, "commit", "id"}) == []


@pytest.mark.sandbox
def test_swebench_rows_replace_those_of_the_release(work):
    out = work / "outputs/swebench.jsonl"
    export = ("export", *EXPORTED, "--format", "swebench", "--out", out, "--json", *LOCAL)
    today = printed(*export, cwd=work, status=1)
    assert lost(stored("outputs/export.json"), today, {"image", "reason"}) == []
    rows = read_rows(out)
    assert rows != released_rows()
    assert lost(released_rows(), rows, {"image", "eval_script", "problem_statement"}) == []


@pytest.mark.sandbox
def test_harbor_folder(work):
    done = cli("export", EXPORTED[0], "--format", "harbor", "--out", "out", *LOCAL, cwd=work)
    assert done.returncode == 0, done.stderr
    folder = work / "out/acme__stats-1"
    files = [path for path in folder.rglob("*") if path.is_file()]
    today = {
        "task.toml": tomllib.loads((folder / "task.toml").read_text()),
        "is_executable": {str(f.relative_to(folder)): os.access(f, os.X_OK) for f in files},
    }
    assert lost(stored("outputs/harbor.json"), today, {"docker_image", "timeout_sec"}) == []


@pytest.mark.sandbox
def test_parquet_has_the_columns_of_the_rows(work):
    parquet = pytest.importorskip("pyarrow.parquet")
    done = cli("export", EXPORTED[0], "--format", "parquet", "--out", "out", *LOCAL, cwd=work)
    assert done.returncode == 0, done.stderr
    rows = parquet.read_table(work / "out/test.parquet").to_pylist()
    assert lost(released_rows()[:1], rows, {"image", "eval_script"}) == []


@pytest.mark.sandbox
@pytest.mark.paddle
def test_probe(work):
    probe = ("probe", "3.0.0", "3.1.0", "--catalogue", "catalogue.toml", "--json")
    released = stored("outputs/probe.json")
    assert lost(released, printed(*probe, cwd=work), VARYING) == []
    started = printed(
        *probe, "--start", released["findings"][0]["id"], "--into", "started", cwd=work
    )
    assert lost(stored("outputs/probe-start.json"), started) == []
