"""`swe-tasks probe`."""

import argparse
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from textwrap import shorten
from typing import get_args

from packaging.version import InvalidVersion, Version
from rich.console import Console

from swe_tasks.authoring.paddle_probe.catalogue import BUNDLED, Call, Probe, read_catalogue, select
from swe_tasks.authoring.paddle_probe.faults import Kind, OperatorFault, Seen, Survey, survey
from swe_tasks.authoring.paddle_probe.new_task import start_task, task_folder
from swe_tasks.authoring.paddle_probe.run import observe
from swe_tasks.authoring.writer import check_free
from swe_tasks.errors import UsageError
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.runners.choose import usable_cores
from swe_tasks.task.folder import INSTRUCTION, SOLUTION
from swe_tasks.text import count, one_line

from .arguments import add_json, positive
from .terminal import ProgressDisplay, console, print_json, table

_WIDTH = 150  # of a message in the list; --json has all of it


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("release", type=_wheel, metavar="RELEASE", help="a release of Paddle, such as 3.0.0")
    add("later", type=_wheel, nargs="?", metavar="LATER", help="a release to compare it with")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--operator", action="append", default=[], metavar="NAME", help="only this; may repeat")
    only("--start", metavar="FINDING", help="start a task from the finding with this id")
    add("--into", type=Path, metavar="DIR", help="gets the folder of the task that is started")
    add("--catalogue", type=Path, default=BUNDLED, metavar="FILE", help="calls of your own")
    add("--jobs", type=positive, metavar="N", help="cores to use (default: all)")
    add("--no-cache", action="store_true", help="make every call again")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    if (args.start is None) != (args.into is None):
        raise UsageError("--start FINDING and --into DIR go together.")
    if args.release == args.later:
        raise UsageError(f"{args.release} is named twice. Name two releases, or one.")
    probes = read_catalogue(args.catalogue)
    if args.start is not None:
        return _start(args, *_find(probes, args.start))
    probes = select(probes, args.operator)
    result = survey(probes, _observe(args, probes))
    _print(result, console(stderr=args.json))
    if args.json:
        print_json(
            **result.model_dump(include={"wheels", "operators", "calls"}),
            findings=[_as_json(finding) for finding in result.findings],
            skipped=[
                _call_as_json(skip.call) | {"wheel": skip.wheel, "message": skip.message}
                for skip in result.skipped
            ],
        )
    return 0


def _observe(args: argparse.Namespace, probes: list[Probe]) -> dict[str, Seen]:
    calls = [call for probe in probes for call in (probe.ordinary, *probe.empty)]
    wheels = [args.release]
    if args.later:
        wheels.append(args.later)
    jobs = args.jobs or usable_cores()
    seen: dict[str, Seen] = {}
    with ProgressDisplay(len(wheels)) as progress:
        for wheel in wheels:
            wheel_progress = partial(progress, wheel)
            seen[wheel] = observe(wheel, calls, jobs, wheel_progress, use_cache=not args.no_cache)
            progress.finish(wheel, "probed")
    return seen


def _find(probes: list[Probe], finding: str) -> tuple[Probe, Call]:
    """Return the call with this id, and a probe that makes only it and its ordinary twin."""
    for probe in probes:
        for call in probe.empty:
            if call.id.lower() == finding.strip().lower():
                return Probe(probe.ordinary, (call,)), call
    raise UsageError(
        f"no call of the catalogue has the id {finding!r}. Copy one from the list that "
        "`swe-tasks probe` prints, and give the same --catalogue."
    )


def _start(args: argparse.Namespace, probe: Probe, call: Call) -> int:
    folder = task_folder(args.into, args.release, call)
    check_free(folder)
    seen = _observe(args, [probe])
    result = survey([probe], seen)
    if result.skipped:
        skip = result.skipped[0]
        raise UsageError(
            f"{call.code} is wrong on {skip.wheel} even with ordinary input. Correct the "
            f"catalogue, or name another release. ({skip.message})"
        )
    if not result.findings:
        raise UsageError(f"{call.id} is no finding on {' or '.join(seen)}. Name another release.")
    ordinary = probe.ordinary, seen[args.release][probe.ordinary.id]
    with ProgressDisplay(1) as progress, Session("local", args.jobs, progress) as session:
        outcomes = start_task(result.findings[0], args.release, ordinary, folder, session)
    out = console(stderr=args.json)
    out.print(one_line(f"Started {folder}. Its tests, on the untouched wheels:"), soft_wrap=True)
    tests = outcomes[args.release]
    rows = []
    for test in tests:
        name = test.rpartition("::")[2]
        rows.append([name, *(on_wheel.get(test) for on_wheel in outcomes.values())])
    out.print(table(["Test", *outcomes], rows))
    if set(tests.values()) == {"passed"}:
        out.print("No test fails. The fault may depend on what memory holds: sharpen the test.")
    out.print(f"Next: write {SOLUTION}, edit {INSTRUCTION}, and run `swe-tasks verify --record`.")
    if args.json:
        print_json(id=folder.name, folder=str(folder), tests=outcomes)
    return 0


def _print(result: Survey, out: Console) -> None:
    for finding in result.findings:
        call = finding.call
        change = f" ({finding.change})" if finding.change else ""
        out.print(one_line(f"{call.id}{change}: {call.code} with {call.shapes}"), soft_wrap=True)
        for wheel, seen in finding.wheels.items():
            _print_detail(out, f"{wheel.partition('==')[2]} {seen.kind}: {seen.message}")
    for skip in result.skipped:
        out.print(
            one_line(f"Skipped, as wrong on ordinary input: {skip.call.code}"), soft_wrap=True
        )
        _print_detail(out, f"{skip.wheel.partition('==')[2]}: {skip.message}")
    _print_totals(result, out)


def _print_totals(result: Survey, out: Console) -> None:
    tally: Counter[tuple[str, Kind]] = Counter()
    for finding in result.findings:
        for wheel, seen in finding.wheels.items():
            tally[wheel, seen.kind] += 1
    rows = []
    for kind in get_args(Kind):
        if kind == "ok":
            continue
        counts = [tally[wheel, kind] for wheel in result.wheels]
        rows.append([kind, *counts])
    out.print()
    out.print(table(["Calls", *result.wheels], rows))
    probed = f"{count(result.calls, 'zero-size call')} of {count(result.operators, 'operator')}"
    out.print(f"{count(len(result.findings), 'finding')} in {probed}.")
    if len(result.wheels) == 2:
        changed = [finding for finding in result.findings if finding.change]
        ways = Counter(finding.change for finding in changed)
        operators = count(len({finding.call.operator for finding in changed}), "operator")
        out.print(
            f"Between the releases, {operators} changed. Of their calls, {ways['fixed']} were "
            f"fixed, {ways['broken']} broken and {ways['changed']} otherwise changed."
        )


def _print_detail(out: Console, text: str) -> None:
    out.print(f"  {shorten(one_line(text), _WIDTH, placeholder=' ...')}", soft_wrap=True)


def _call_as_json(call: Call) -> dict[str, object]:
    inputs = {name: str(given) for name, given in call.inputs.items()}
    return {"operator": call.operator, "call": call.code, "inputs": inputs}


def _as_json(finding: OperatorFault) -> dict[str, object]:
    wheels = {w: seen.model_dump(include={"kind", "message"}) for w, seen in finding.wheels.items()}
    call = finding.call
    return {"id": call.id, **_call_as_json(call), "change": finding.change, "wheels": wheels}


def _wheel(text: str) -> str:
    version = "".join(text.lower().split()).removeprefix("paddlepaddle==")
    with suppress(InvalidVersion):
        return f"paddlepaddle=={Version(version)}"
    raise argparse.ArgumentTypeError(f"{text!r} is not a release of Paddle, such as 3.0.0")
