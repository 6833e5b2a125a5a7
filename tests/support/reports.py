"""Result files for the tests of `report`."""

import json

from swe_tasks.report.formats import FORMATS
from swe_tasks.report.merge import merge
from swe_tasks.report.result_files import read_results

HOSTILE = (
    "<script>alert(1)</script></pre><img src=x onerror=alert(2)>\" onclick='x' ]]> &amp; | **b** "
    "[l](http://x.invalid) `c` @all #1 {{ 7 * 7 }}\x00\x1b[31m\u202e\udc80\r::error::a\n"
    "::set-output name=a::b\n  ::add-mask::c ##[error]d\n```\n````\n# h\n<!-- "
)


def task(id, verdict="valid", **more):
    """With no more than the fields of the contract."""
    return {
        "id": id,
        "verdict": verdict,
        "reasons": [],
        "warnings": [],
        "fail_to_pass": ["t.py::new"],
        "pass_to_pass": ["t.py::old"],
        "tests": {
            "t.py::old": {"base": ["passed"] * 2, "fixed": ["passed"] * 2},
            "t.py::new": {"base": ["failed"] * 2, "fixed": ["passed"] * 2},
        },
        "build": "plain",
        "fidelity": "exact",
        "not_exercised": [],
        "runner": "local",
        "cached": False,
        "seconds": 0.9,
    } | more


def regression(id, text="t.py::sum"):
    """An invalid task, with `text` wherever a user's text can stand."""
    result = task(id, "invalid", title=text, runner=text, logs=text, not_exercised=[text])
    result["tests"][text] = {"base": ["passed"] * 2, "fixed": ["failed", "crashed"]}
    return result | {
        "reasons": [{"code": "regression", "message": text}],
        "warnings": [{"code": text, "message": text}],
        "checks": [{"kind": "hunk", "name": text, "holds": False, "detail": text}],
        "mutants": [{"kind": "mutant", "name": text, "holds": False, "detail": text}],
        "failures": {text: {"fixed": f"{text}\nAssertionError: 1 != 2"}},
        "patches": {text: f"@@ -1 +1 @@\n-old\n+{text}\n"},
        "timings": {text: 1.5},
        "longest_test": 0.5,
        "calls": 2,
        "isolation": "call",
        "changing_ids": [],
        "drift": [text],
    }


def grade(id, model, status, code=None):
    reasons = [{"code": code, "message": code}] if code else []
    return {"id": id, "model": model, "status": status, "reasons": reasons}


def reviewed(id, model, status, text="text", **more):
    """A grade of `run`, with `text` wherever a model's text can stand."""
    messages = [
        {"role": role, "text": text, "commands": [text]} for role in ("prompt", "model", "output")
    ]
    return grade(id, model, status, text) | {
        "counts": {"fail_to_pass": {"passed": 1, "total": 3}},
        "failures": {text: text},
        "patch": f"+{text}\n",
        "set_version": text,
        "instruction": "full",
        "agent": {"ending": text, "steps": 1, "messages": messages},
        **more,
    }


HOSTILE_FILE = {
    "tasks": [regression(HOSTILE, HOSTILE)],
    "results": [reviewed(HOSTILE, HOSTILE, "unresolved", HOSTILE)],
    "sets": {HOSTILE: {HOSTILE: {"title": HOSTILE, "build": HOSTILE, "solution": HOSTILE}}},
    "not_predicted": [f"other {HOSTILE}"],
    "problems": [{"code": "task-error", "id": HOSTILE, "message": HOSTILE}],
    "missing": [{"shard": HOSTILE, "tasks": [f"other {HOSTILE}"]}],
}


def write_results(folder, *documents):
    paths = [folder / f"{number}.json" for number in range(len(documents))]
    for path, document in zip(paths, documents, strict=True):
        path.write_text(json.dumps({"schema_version": 1, **document}))
    return paths


def render(folder, format, *documents):
    return FORMATS[format](merge(map(read_results, write_results(folder, *documents))))
