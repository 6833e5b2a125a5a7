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

from ..authoring.new_task import check_free
from ..authoring.probe.catalogue import BUNDLED, Call, Probe, read_catalogue, select
from ..authoring.probe.findings import Finding, Kind, Seen, Survey, survey
from ..authoring.probe.observe import observe
from ..authoring.probe.start import start_task, task_folder
from ..errors import UsageError
from ..pipeline.session import Session
from ..runners.choose import usable_cores
from ..task.folder import INSTRUCTION, SOLUTION
from ..text import count, one_line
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
    wheels, jobs = [*filter(None, (args.release, args.later))], args.jobs or usable_cores()
    seen: dict[str, Seen] = {}
    with ProgressDisplay(len(wheels)) as progress:
        for wheel in wheels:
            say = partial(progress, wheel)
            seen[wheel] = observe(wheel, calls, jobs, say, use_cache=not args.no_cache)
            progress.finish(wheel, "probed")
    return seen


def _find(probes: list[Probe], finding: str) -> tuple[Probe, Call]:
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
    for skip in result.skipped:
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
    rows = ([t.rpartition("::")[2], *(run.get(t) for run in outcomes.values())] for t in tests)
    out.print(table(["Test", *outcomes], rows))
    if set(tests.values()) == {"passed"}:
        out.print("No test fails. The fault may depend on what memory holds: sharpen the test.")
    out.print(f"Next: write {SOLUTION}, edit {INSTRUCTION}, and run `swe-tasks verify --record`.")
    if args.json:
        print_json(id=folder.name, folder=str(folder), tests=outcomes)
    return 0


def _print(result: Survey, out: Console) -> None:
    for finding in result.findings:
        call, change = finding.call, f" ({finding.change})" if finding.change else ""
        out.print(one_line(f"{call.id}{change}: {call.code} with {call.shapes}"), soft_wrap=True)
        for wheel, seen in finding.wheels.items():
            _print_detail(out, f"{wheel.partition('==')[2]} {seen.kind}: {seen.message}")
    for skip in result.skipped:
        out.print(
            one_line(f"Skipped, as wrong on ordinary input: {skip.call.code}"), soft_wrap=True
        )
        _print_detail(out, f"{skip.wheel.partition('==')[2]}: {skip.message}")
    tally = Counter((w, seen.kind) for f in result.findings for w, seen in f.wheels.items())
    rows = [[kind, *(tally[w, kind] for w in result.wheels)] for kind in get_args(Kind)[:-1]]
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


def _as_json(finding: Finding) -> dict[str, object]:
    wheels = {w: seen.model_dump(include={"kind", "message"}) for w, seen in finding.wheels.items()}
    call = finding.call
    return {"id": call.id, **_call_as_json(call), "change": finding.change, "wheels": wheels}


def _wheel(text: str) -> str:
    version = "".join(text.lower().split()).removeprefix("paddlepaddle==")
    with suppress(InvalidVersion):
        return f"paddlepaddle=={Version(version)}"
    raise argparse.ArgumentTypeError(f"{text!r} is not a release of Paddle, such as 3.0.0")
