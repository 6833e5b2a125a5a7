"""`swe-tasks probe`."""

import argparse
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import shorten
from typing import get_args

from packaging.version import InvalidVersion, Version
from rich.console import Console

from swe_tasks.authoring.paddle_probe.calls import Call, Probe
from swe_tasks.authoring.paddle_probe.catalogue import BUNDLED, read_catalogue, select
from swe_tasks.authoring.paddle_probe.faults import Kind
from swe_tasks.authoring.paddle_probe.gather import Gatherer
from swe_tasks.authoring.paddle_probe.new_task import start_task, task_folder
from swe_tasks.authoring.paddle_probe.on_torch import Torch, find_torch
from swe_tasks.authoring.paddle_probe.routes import ROUTES, Route
from swe_tasks.authoring.paddle_probe.survey import Evidence, OperatorFault, Survey, survey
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
    add(
        "--route",
        action="append",
        default=[],
        type=_route,
        metavar="ROUTE",
        help=f"also make the calls by this route: {', '.join(ROUTES[1:])} or all; may repeat",
    )
    add("--torch", metavar="PYTHON", help="also ask the PyTorch that this Python has")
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
    torch = None if args.torch is None else find_torch(args.torch)
    if args.start is not None:
        return _start(args, torch, *_find(probes, args.start))
    routes = [r for r in ROUTES if r == "dynamic" or r in args.route or "all" in args.route]
    probes = _on_routes(select(probes, args.operator), routes)
    result = survey(probes, _gather(args, torch, probes))
    _print(result, torch, console(stderr=args.json))
    if args.json:
        print_json(
            wheels=result.wheels,
            operators=result.operators,
            calls=result.calls,
            routes=result.routes,
            torch={"version": torch.version, "calls": result.torch_calls} if torch else None,
            findings=[_as_json(finding) for finding in result.findings],
            skipped=[
                _call_as_json(skip.call) | {"wheel": skip.wheel, "message": skip.message}
                for skip in result.skipped
            ],
        )
    return 0


def _on_routes(probes: list[Probe], routes: Sequence[Route]) -> list[Probe]:
    return [twin for probe in probes for route in routes for twin in probe.on(route)]


def _gather(args: argparse.Namespace, torch: Torch | None, probes: list[Probe]) -> Evidence:
    wheels = [args.release]
    if args.later:
        wheels.append(args.later)
    gatherer = Gatherer(wheels, torch, args.jobs or usable_cores(), use_cache=not args.no_cache)
    with ProgressDisplay(len(wheels)) as progress:
        evidence = gatherer.gather(probes, progress, thorough=args.start is not None)
        for wheel in wheels:
            progress.finish(wheel, "probed")
    return evidence


def _find(probes: list[Probe], finding: str) -> tuple[list[Probe], Call]:
    """Return the call with this id, and probes that make only it, on each route."""
    wanted = finding.strip().lower()
    for probe in probes:
        for dynamic in probe.empty:
            if not wanted.startswith(dynamic.id.lower()):
                continue
            twins = _on_routes([Probe(probe.ordinary, (dynamic,))], ROUTES)
            for twin in twins:
                if twin.empty[0].id.lower() == wanted:
                    return twins, twin.empty[0]
    raise UsageError(
        f"no call of the catalogue has the id {finding!r}. Copy one from the list that "
        "`swe-tasks probe` prints, and give the same --catalogue."
    )


def _start(args: argparse.Namespace, torch: Torch | None, probes: list[Probe], call: Call) -> int:
    folder = task_folder(args.into, args.release, call)
    check_free(folder)
    evidence = _gather(args, torch, probes)
    result = survey(probes, evidence)
    for skip in result.skipped:
        if skip.call.route in ("dynamic", call.route):
            raise UsageError(
                f"{call.code} is wrong on {skip.wheel} even with ordinary input. Correct the "
                f"catalogue, or name another release. ({skip.message})"
            )
    finding = next((found for found in result.findings if found.call == call), None)
    if not finding:
        raise UsageError(
            f"{call.id} is no finding on {' or '.join(result.wheels)}. Name another release, "
            "or give the same --torch as when it was listed."
        )
    with ProgressDisplay(1) as progress, Session("local", args.jobs, progress) as session:
        outcomes = start_task(finding, probes, evidence, folder, session)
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


def _print(result: Survey, torch: Torch | None, out: Console) -> None:
    for finding in result.findings:
        if finding.repeats:
            continue
        call = finding.call
        change = f" ({finding.change})" if finding.change else ""
        out.print(one_line(f"{call.id}{change}: {call.code} with {call.shapes}"), soft_wrap=True)
        for wheel, seen in finding.wheels.items():
            _print_detail(out, f"{wheel.partition('==')[2]} {seen.kind}: {seen.message}")
        routes = [other.call.route for other in result.findings if other.repeats == call.id]
        if routes:
            _print_detail(out, f"The same by route: {', '.join(routes)}")
    for skip in result.skipped:
        call = skip.call
        route = "" if call.route == "dynamic" else f" ({call.route})"
        line = f"Skipped{route}, as wrong on ordinary input: {call.code}"
        out.print(one_line(line), soft_wrap=True)
        _print_detail(out, f"{skip.wheel.partition('==')[2]}: {skip.message}")
    _print_kinds(result, out)
    if len(result.routes) > 1:
        _print_routes(result, out)
    _print_totals(result, torch, out)


def _print_kinds(result: Survey, out: Console) -> None:
    tally: Counter[tuple[str, Kind]] = Counter()
    for finding in result.findings:
        for wheel, seen in finding.wheels.items():
            tally[wheel, seen.kind] += 1
    rows = []
    for kind in get_args(Kind):
        if kind == "ok" or (kind == "divergence" and len(result.routes) == 1):
            continue
        counts = [tally[wheel, kind] for wheel in result.wheels]
        rows.append([kind, *counts])
    out.print()
    out.print(table(["Calls", *result.wheels], rows))


def _print_routes(result: Survey, out: Console) -> None:
    rows = []
    for route, calls in result.routes.items():
        findings = [finding for finding in result.findings if finding.call.route == route]
        repeats = [finding for finding in findings if finding.repeats]
        rows.append([route, calls, len(findings), len(repeats)])
    out.print()
    out.print(table(["Route", "Calls", "Findings", "Same as dynamic"], rows))


def _print_totals(result: Survey, torch: Torch | None, out: Console) -> None:
    probed = f"{count(result.calls, 'zero-size call')} of {count(result.operators, 'operator')}"
    out.print(f"{count(len(result.findings), 'finding')} in {probed}.")
    if torch:
        dynamic = count(result.routes["dynamic"], "dynamic call")
        out.print(f"PyTorch {torch.version} had an answer for {result.torch_calls} of {dynamic}.")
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
    return {"operator": call.operator, "route": call.route, "call": call.code, "inputs": inputs}


def _as_json(finding: OperatorFault) -> dict[str, object]:
    keys = {"kind", "message", "oracle"}
    return {
        "id": finding.call.id,
        **_call_as_json(finding.call),
        "change": finding.change,
        "repeats": finding.repeats,
        "wheels": {wheel: seen.model_dump(include=keys) for wheel, seen in finding.wheels.items()},
    }


def _route(text: str) -> str:
    """Return the route that a text names, in either case and with `-` and `_` alike."""
    wanted = text.strip().lower().replace("_", "-")
    for route in (*ROUTES, "all"):
        if route.replace("_", "-") == wanted:
            return route
    raise argparse.ArgumentTypeError(f"{text!r} is not a route. Name {', '.join(ROUTES)} or all")


def _wheel(text: str) -> str:
    version = "".join(text.lower().split()).removeprefix("paddlepaddle==")
    with suppress(InvalidVersion):
        return f"paddlepaddle=={Version(version)}"
    raise argparse.ArgumentTypeError(f"{text!r} is not a release of Paddle, such as 3.0.0")
