"""Rows for SWE-bench's harness, as JSON Lines."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO, TypedDict

from swe_tasks.errors import UsageError

from .exported_task import ExportedTask, Labels, name_in_a_log
from .folders import in_the_way, staging
from .images import TASK_IMAGE, task_tag
from .rendered_task import RenderedTask
from .scripts import render


class _Columns(TypedDict):
    """SWE-bench's columns, and one of mini-swe-agent's."""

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
    image_name: str  # the same, where mini-swe-agent looks for it
    eval_script: str
    log_parser: str
    eval_type: str


class Row(_Columns, Labels):
    """A task in those columns, and then in our own."""


def row(exported: ExportedTask) -> Row:
    """The task's row."""
    manifest = exported.manifest
    summary = exported.summary
    commit = manifest.snapshot.commit or manifest.source.base_commit or ""
    image = task_tag(exported)
    return Row(
        instance_id=exported.id,
        repo=manifest.repo,
        base_commit=commit,
        problem_statement=exported.instruction,
        patch=exported.patch,
        test_patch=exported.test_patch,
        hints_text="",
        created_at=exported.created_at,
        version=exported.version,
        environment_setup_commit=commit,
        FAIL_TO_PASS=[name_in_a_log(test) for test in summary.fail_to_pass],
        PASS_TO_PASS=[name_in_a_log(test) for test in summary.pass_to_pass],
        image=image,
        image_name=image,
        eval_script=render("eval.sh", program=exported.evaluation),
        log_parser="parse_log_pytest_v2",
        eval_type="pass_and_fail",
        **exported.labels,
    )


def check(out: Path) -> None:
    """Raise unless `out` is new, a stream, or a file of rows that an export wrote."""
    if out.is_dir():
        raise UsageError(f"{out} is a folder. Name a file, such as {out / 'tasks.jsonl'}.")
    if out.is_file() and not _is_stream(out):
        with out.open("rb") as rows:
            for line in rows:
                if line.strip() and not _is_exported(line):
                    raise in_the_way(out)


def _is_exported(line: bytes) -> bool:
    try:
        found = json.loads(line)
        name = found["image"].rpartition("/")[2]
        return name.startswith(TASK_IMAGE) and set(found) <= set(Row.__annotations__)
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        return False


def entry(exported: ExportedTask) -> str:
    """The task's row as a line of JSON."""
    return f"{json.dumps(row(exported))}\n"


def write(tasks: Sequence[RenderedTask], out: Path) -> None:
    """Replace the file `out` with the rows, or append them if it is a stream."""
    if _is_stream(out):
        with out.open("a") as stream:
            write_rows(tasks, stream)
    else:
        target = out.resolve()
        with staging(target.parent) as new, (new / target.name).open("w", newline="") as file:
            write_rows(tasks, file)


def write_rows(tasks: Sequence[RenderedTask], stream: TextIO) -> None:
    """Write the rows as JSON Lines."""
    stream.writelines(task.read_entry() for task in tasks)
    stream.flush()


def _is_stream(out: Path) -> bool:
    """Whether `out` is a pipe, a device or an open descriptor, none of which may be replaced."""
    return out.exists() and (not out.is_file() or str(out.parent) in ("/dev", "/dev/fd"))
