"""Reading SWE-bench rows."""

import json
from datetime import UTC, date, datetime

import pyarrow.parquet
import pytest

from swe_tasks.authoring.rows.read import read_rows
from swe_tasks.errors import UsageError

ROW = {
    "instance_id": "acme__stats-7",
    "base_commit": "ab" * 20,
    "patch": "fix",
    "test_patch": "tests",
    "created_at": "2021-06-01T12:00:00Z",
    "version": "1.10",
    "FAIL_TO_PASS": '["test_a[x, y]"]',
    "PASS_TO_PASS": ["test_b"],
    "hints_text": "",
}


@pytest.mark.parametrize("form", ["lines", "list", "keyed", "parquet"])
def test_each_form_gives_the_same_row(tmp_path, form):
    file = tmp_path / "rows"
    if form == "parquet":
        typed = ROW | {"created_at": datetime(2021, 6, 1, 12, tzinfo=UTC)}
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist([typed]), file)
    else:
        from_pandas = ROW | {"created_at": 1622548800000}
        document = {"lines": ROW, "list": [from_pandas], "keyed": {ROW["instance_id"]: ROW}}[form]
        file.write_text(json.dumps(document) + "\r\n", encoding="utf-8-sig")
    [row] = read_rows([file])
    assert (row.instance_id, row.created_at) == ("acme__stats-7", date(2021, 6, 1))
    assert (row.fail_to_pass, row.pass_to_pass) == (["test_a[x, y]"], ["test_b"])
    assert row.version == "1.10"


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"base_commit": "--all"}, "`base_commit`: it must be a commit's hash"),
        ({"test_patch": " "}, "`test_patch`: it is empty"),
        ({"FAIL_TO_PASS": "test_a"}, "`FAIL_TO_PASS`: it must be a list of tests"),
        ({"created_at": "01/06/2021"}, "`created_at`: '01/06/2021' is not a time"),
        ({"version": 1.1}, "`version`: "),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, change, fault):
    file = tmp_path / "rows.jsonl"
    file.write_text(f"{json.dumps(ROW)}\n\n{json.dumps(ROW | change)}\n")
    _, bad = read_rows([file])
    assert bad.message.startswith(f"{file}:3: {fault}")


@pytest.mark.parametrize(
    ("data", "fault"),
    [(b"", "holds no row"), (b"PAR1 and no more", "is damaged"), (b"\xff\xfe{", "nor UTF-8")],
)
def test_a_file_without_rows_is_refused(tmp_path, data, fault):
    (tmp_path / "rows").write_bytes(data)
    with pytest.raises(UsageError, match=fault):
        read_rows([tmp_path / "rows"])
