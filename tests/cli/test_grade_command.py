import json

import pytest

from support import BUGGY, FIXED, TEST_FILE, cli, diff
from support.clones import NEW_TEST, OLD_TESTS
from swe_tasks.errors import UsageError
from swe_tasks.pipeline.grade.predictions import read_predictions

FIX = diff({"stats.py": BUGGY}, {"stats.py": FIXED}).decode()
A = {"instance_id": "a", "model_name_or_path": "m", "model_patch": FIX}
B = {"instance_id": "b", "model_name_or_path": "m", "model_patch": None}


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (f"{json.dumps(A)}\n{json.dumps(B)}\n", [1, 2]),
        (f"\ufeff\r\n{json.dumps(A)}\r\n\r\n{json.dumps(B)}", [2, 4]),
        (json.dumps([A, B], indent=1), [2, 7]),
        (
            json.dumps({"a": A, "b": {"model_name_or_path": "m", "model_patch": ""}}, indent=1),
            [2, 7],
        ),
    ],
    ids=["lines", "windows", "list", "object"],
)
def test_every_form_of_the_file_is_read(tmp_path, text, lines):
    (tmp_path / "p").write_bytes(text.encode())
    predictions, problems = read_predictions(tmp_path / "p")
    assert [(p.id, p.model, p.patch) for p in predictions] == [
        ("a", "m", FIX.encode()),
        ("b", "m", b""),
    ]
    assert ([p.line for p in predictions], problems) == (lines, [])


@pytest.mark.parametrize(
    "data", [b"", b"prose", b"[]", b'[\n{"a": }]', "[]".encode("utf-16"), b"7"]
)
def test_a_file_without_predictions_is_refused_by_name(tmp_path, data):
    (tmp_path / "p.json").write_bytes(data)
    with pytest.raises(UsageError, match=r"p\.json"):
        read_predictions(tmp_path / "p.json")


@pytest.mark.sandbox
def test_surrogate_escapes_are_graded_as_the_bytes_they_stand_for(make_task, tmp_path):
    before, after = (
        {"stats.py": f"# coding: latin-1\n# café\n{text}".encode("latin-1")}
        for text in (BUGGY, FIXED)
    )
    task = make_task(base=before, tests={TEST_FILE: OLD_TESTS + NEW_TEST}, solution=after)
    patch = diff(before, after).decode(errors="surrogateescape")
    rows = (
        json.dumps(A | {"instance_id": task.name, "model_patch": text})
        for text in (patch, f"\udfff\udc7f\ud800\n{patch}")
    )
    (tmp_path / "p.jsonl").write_text("\n".join(rows))
    done = cli("grade", "p.jsonl", "--runner", "local", "--json", cwd=tmp_path)
    assert [result["status"] for result in json.loads(done.stdout)["results"]] == ["resolved"] * 2


@pytest.mark.sandbox
def test_nothing_changes_a_denominator_silently(make_task, tmp_path):
    solved, unanswered, invalid = make_task(), make_task(), make_task(solution=b"")
    rows = [
        json.dumps(A | {"instance_id": solved.name}),
        json.dumps(B | {"instance_id": solved.name}),
        '{"instance_id": "cut',
        json.dumps(A | {"instance_id": "nobody"}),
        json.dumps(A | {"instance_id": invalid.name}),
    ]
    (tmp_path / "p.jsonl").write_text("\n".join(rows))
    done = cli("grade", "p.jsonl", "--runner", "local", "--json", cwd=tmp_path)
    document = json.loads(done.stdout)
    assert (done.returncode, "[2/2]" in done.stderr) == (0, True)
    assert [(r["status"], r["attempt"]) for r in document["results"]] == [
        ("resolved", 1),
        ("empty-patch", 2),
    ]
    assert {(p["code"], p["line"]) for p in document["problems"]} == {
        ("malformed", 3),
        ("unknown-id", 4),
        ("task-not-graded", 0),
    }
    [score] = document["scores"]
    assert (score["tasks"], score["rate"], score["missing"]) == (2, 0.25, [unanswered.name])
    assert score["pass_at"] == {"1": 0.25, "2": 0.5}
    assert all(
        word in done.stderr for word in ("p.jsonl:3", "nobody", invalid.name, unanswered.name)
    )


@pytest.mark.docker
def test_gold_is_graded_in_docker(make_task):
    done = cli("grade", "gold", "--tasks", make_task().parent)
    assert (done.returncode, "1 of 1" in done.stdout) == (0, True)


@pytest.mark.slow
def test_grading_never_falls_back_on_this_machine(make_task, tmp_path):
    done = cli(
        "grade", "gold", "--tasks", make_task(), env={"DOCKER_HOST": f"unix://{tmp_path}/none"}
    )
    assert (done.returncode, "--runner local" in done.stderr) == (3, True)
