"""`swe-tasks add`."""

import argparse
from functools import partial
from pathlib import Path

from swe_tasks.authoring.commits.add import build_task
from swe_tasks.authoring.commits.plan import plan_task
from swe_tasks.authoring.git.history import open_history
from swe_tasks.authoring.git.pull_requests import find_pull_request
from swe_tasks.authoring.writer import check_free, new_task
from swe_tasks.errors import MachineError, UsageError
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.folder import INSTRUCTION, MANIFEST
from swe_tasks.task.manifest import Manifest
from swe_tasks.task.notes import Note
from swe_tasks.text import one_line
from swe_tasks.verdict.models import TaskResult, exit_status

from .arguments import add_runner, positive
from .choices import add_choices, read_choices
from .results import print_results
from .terminal import ProgressDisplay, console


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("repo", metavar="REPO", help="a clone's folder, or a git URL")
    fix = parser.add_mutually_exclusive_group(required=True)
    fix.add_argument("--commit", metavar="REV", help="the commit with the fix and its tests")
    fix.add_argument("--pr", type=_pr_number, metavar="N", help="the pull request with them")
    add("--into", type=Path, required=True, metavar="DIR", help="gets the task's new folder")
    add(
        "--instruction", type=Path, metavar="FILE", help="what the model is told (default: a draft)"
    )
    add_choices(parser)
    add_runner(parser)


def run(args: argparse.Namespace) -> int:
    instruction = _read_instruction(args.instruction) if args.instruction else None
    choices = read_choices(args)
    with ProgressDisplay(1) as progress, open_history(args.repo) as history:
        if args.pr:
            change = find_pull_request(history, args.pr, partial(progress, ""))
        else:
            change = history.commit(args.commit)
        plan = plan_task(history, change, choices)
        folder = args.into / plan.id
        check_free(folder)  # before a session is started, which may take long
        with Session(args.runner, args.jobs, progress) as session, new_task(folder) as task:
            result = build_task(task, plan, session, instruction)
            if result.verdict == "error":
                raise MachineError(f"no task was written: {result.reasons[0].message}")
        if task.manifest.snapshot.git and not history.is_published(change.base):
            message = f"{plan.url} may lack the base commit. Push it, so that others can fetch it."
            result = result.amended(warnings=[Note(code="unpublished", message=message)])
    source = task.manifest.runtime.wheel_source
    if source and "://" not in source:
        message = f"Only this machine has {source}. Publish it, and put its URL into {MANIFEST}."
        result = result.amended(warnings=[Note(code="unpublished", message=message)])
    _print_summary(result, folder, task.manifest, is_drafted=instruction is None)
    return exit_status([result])


def _print_summary(
    result: TaskResult, folder: Path, manifest: Manifest, *, is_drafted: bool
) -> None:
    """Print the verdict, where the task is, and what its author should do next."""
    out = console()
    print_results([result], out)
    lines = ["", f"Wrote {folder}"]
    if manifest.wheel:
        lines.append(f"It runs on {manifest.wheel}.")
    behind = ", ".join(manifest.runtime.from_snapshot)
    if behind:
        lines.append(f"Taken from the snapshot, as the wheel is behind it there: {behind}")
    for test, cause in manifest.tests.ignored_because.items():
        lines += [f"Ignored: {test}", f"  {cause}"]
    if result.verdict == "needs-hardware":
        lines.append(f'Its {MANIFEST} says `device = "{manifest.device}"`.')
    elif result.verdict != "valid":
        lines.append("Mend the task, then run `swe-tasks verify --record` on it.")
    elif is_drafted:
        lines.append(f"Edit its drafted {INSTRUCTION}, then run `swe-tasks verify --record` on it.")
    for line in lines:
        out.print(one_line(line), soft_wrap=True)


def _pr_number(text: str) -> int:
    return positive(text.removeprefix("#"))


def _read_instruction(file: Path) -> str:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    if not text.strip():
        raise UsageError(f"{file} is empty. Describe the problem in it.")
    return text.rstrip() + "\n"
