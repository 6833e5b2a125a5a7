"""`swe-tasks run`."""

import argparse
import math
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from swe_tasks.agents.attempts import Attempt
from swe_tasks.agents.run_folder import REPORT, RunFolder
from swe_tasks.agents.settings import AgentSettings
from swe_tasks.errors import MachineError
from swe_tasks.pipeline.grade.many import GradeSummary
from swe_tasks.pipeline.grade.options import GradeOptions
from swe_tasks.pipeline.result_file import AgentRun
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.discover import find_tasks
from swe_tasks.task.sets import in_split
from swe_tasks.text import count, one_line

from .arguments import (
    add_instruction,
    add_jobs,
    add_json,
    add_patch_timeout,
    add_split,
    add_tasks,
    positive,
    seconds,
)
from .scores import announce_grade, print_grading
from .terminal import ProgressDisplay, console, print_json


def configure(parser: argparse.ArgumentParser) -> None:
    add_tasks(parser)
    add_split(parser)
    add = parser.add_argument
    add(
        "--model",
        required=True,
        type=_name,
        metavar="NAME",
        help="PROVIDER/NAME, as mini-swe-agent takes it",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="a new folder, or one to resume")
    add(
        "--base-url",
        type=_address,
        metavar="URL",
        help="an OpenAI-compatible server with that model",
    )
    add("--attempts", type=positive, default=1, metavar="K", help="for each task (default: 1)")
    add_instruction(parser)
    add(
        "--max-steps", type=positive, default=250, metavar="N", help="for an attempt (default: 250)"
    )
    add(
        "--max-seconds",
        type=seconds,
        default=3600,
        metavar="S",
        help="for an attempt (default: 3600)",
    )
    add(
        "--max-cost",
        type=_dollars,
        default=3,
        metavar="USD",
        help="for an attempt; 0 for no limit (default: 3)",
    )
    add(
        "--command-timeout",
        type=seconds,
        default=300,
        metavar="S",
        help="for one command of the agent (default: 300)",
    )
    add(
        "--config",
        action="append",
        default=[],
        metavar="SPEC",
        help="a .yaml file or KEY=VALUE for mini-swe-agent; may be repeated",
    )
    add("--workers", type=positive, default=4, metavar="N", help="agents at a time (default: 4)")
    add_patch_timeout(parser)
    add_jobs(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    folders = in_split(find_tasks(args.tasks), args.split)
    out = RunFolder(args.out)
    out.check_is_ours()
    settings = AgentSettings(**{name: getattr(args, name) for name in AgentSettings.model_fields})

    from swe_tasks.agents.mini import MiniAgent  # it is optional, and slow to import
    from swe_tasks.agents.run import Run

    agent = MiniAgent(settings, args.base_url or "", args.config)
    with (
        ProgressDisplay(0) as progress,
        _docker_session(args.jobs, progress) as session,
        out.claimed({**settings.model_dump(), "config": agent.own_config}),
    ):
        model_run = Run(agent, settings, session, out)
        pending = model_run.plan(folders, args.attempts)
        progress("", f"{count(len(pending), 'attempt')} to make.")
        progress.restart(len(pending))
        model_run.make_attempts(pending, args.workers, partial(_announce_attempt, progress))
        progress("", "Grading.")
        progress.restart(0)
        options = GradeOptions(timeout=args.timeout)
        grading = model_run.grade(options, partial(announce_grade, progress))

    terminal = console(stderr=args.json)
    print_grading(grading, terminal)
    for remark in [*_remarks(grading, settings), f"Wrote {args.out / REPORT}."]:
        terminal.print(one_line(remark), soft_wrap=True)
    if args.json:
        print_json(**grading.model_dump(mode="json"))
    return grading.exit_status


def _docker_session(jobs: int | None, progress: ProgressDisplay) -> Session:
    try:
        return Session("docker", jobs, progress)
    except MachineError as error:
        # The usual remedy names the local runner, where no agent may run.
        remedy = "`run` needs Docker, and `swe-tasks doctor` says how to get it."
        raise MachineError(error.cause, remedy) from None


def _announce_attempt(progress: ProgressDisplay, attempt: Attempt, agent: AgentRun) -> None:
    remark = f" (attempt {attempt.number}, {count(agent.steps, 'step')})"
    progress.finish(attempt.id, agent.ending, remark)


def _remarks(grading: GradeSummary, settings: AgentSettings) -> list[str]:
    """What a reader must know of the attempts, beside their score."""
    remarks = []
    runs = [grade.agent for grade in grading.results if grade.agent]
    cost = math.fsum(agent.cost for agent in runs)
    if cost:
        remarks.append(f"The attempts have cost ${cost:.2f}.")
    elif settings.max_cost and any(agent.ending != "error" for agent in runs):
        remarks.append("No price is known for this model, so --max-cost has had no effect.")
    others = {grade.id for grade in grading.results if grade.instruction != settings.instruction}
    if others:
        remarks.append(
            f"{count(len(others), 'task')} had no brief instruction, and got the full one."
        )
    return remarks


def _name(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return text.strip()


def _address(text: str) -> str:
    try:
        address = urlsplit(text.strip())
    except ValueError:
        address = urlsplit("")
    if address.scheme not in ("http", "https") or not address.netloc:
        raise argparse.ArgumentTypeError("give an address such as http://localhost:8000/v1")
    return text.strip()


def _dollars(text: str) -> float:
    try:
        dollars = float(text.removeprefix("$"))
    except ValueError:
        dollars = math.nan
    if not 0 <= dollars < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of dollars, such as 2.50")
    return dollars
