"""Rows for SWE-bench's harness, as JSON Lines."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from ..errors import UsageError
from ..harness.job import File
from .folders import in_the_way, write_folder
from .handout import Handout, name_in_a_log
from .images import TASK_IMAGE, task_tag
from .scripts import render


class Row(TypedDict):
    instance_id: str
    repo: str
    base_commit: str
    problem_statement: str
    patch: str
    test_patch: str
    hints_text: str
    created_at: str
    version: str
    environment_setup_commit: str
    FAIL_TO_PASS: list[str]
    PASS_TO_PASS: list[str]
    image: str
    eval_script: str
    log_parser: str
    eval_type: str
    build: str
    fidelity: str


def row(handout: Handout) -> Row:
    manifest, conclusion = handout.manifest, handout.conclusion
    commit = manifest.snapshot.commit or manifest.source.base_commit or ""
    return Row(
        instance_id=handout.id,
        repo=manifest.repo,
        base_commit=commit,
        problem_statement=handout.instruction,
        patch=handout.patch,
        test_patch=handout.test_patch,
        hints_text="",
        created_at="",
        version=(manifest.wheel or manifest.snapshot.wheel or "").partition("==")[2],
        environment_setup_commit=commit,
        FAIL_TO_PASS=list(map(name_in_a_log, conclusion.fail_to_pass)),
        PASS_TO_PASS=list(map(name_in_a_log, conclusion.pass_to_pass)),
        image=task_tag(handout),
        eval_script=render("eval.sh", program=handout.evaluation),
        log_parser="parse_log_pytest_v2",
        eval_type="pass_and_fail",
        build=conclusion.build,
        fidelity=conclusion.fidelity,
    )


def check(out: Path) -> None:
    if out.is_dir():
        raise UsageError(f"{out} is a folder. Name a file, such as {out / 'tasks.jsonl'}.")
    if out.is_file() and not _is_stream(out):
        with out.open("rb") as rows:
            if not all(map(_is_exported, filter(bytes.strip, rows))):
                raise in_the_way(out)


def _is_exported(line: bytes) -> bool:
    try:
        found = json.loads(line)
        return found["image"].startswith(TASK_IMAGE) and set(found) <= set(Row.__annotations__)
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        return False


def lines(handouts: Sequence[Handout]) -> str:
    return "".join(f"{json.dumps(row(handout))}\n" for handout in handouts)


def write(handouts: Sequence[Handout], out: Path) -> None:
    if _is_stream(out):
        with out.open("a") as stream:
            stream.write(lines(handouts))
    else:
        write_folder(out.resolve().parent, {out.resolve().name: File.of(lines(handouts))})


def _is_stream(out: Path) -> bool:
    """A pipe, a device, or a file that the caller has opened: none may be replaced."""
    return out.exists() and (not out.is_file() or str(out.parent) in ("/dev", "/dev/fd"))
