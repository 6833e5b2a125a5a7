"""`swe-tasks report`."""

import argparse
from pathlib import Path

from swe_tasks.errors import MachineError, UsageError
from swe_tasks.report.formats import FORMATS
from swe_tasks.report.merge import merge
from swe_tasks.report.output import write_report
from swe_tasks.report.result_files import read_results
from swe_tasks.text import count, one_line

from .terminal import console, is_stdout


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="RESULTS.json", help="from verify or grade --json")
    add("--format", required=True, choices=FORMATS)
    add("--out", required=True, metavar="PATH", help="the file to write, or - for stdout")


def run(args: argparse.Namespace) -> int:
    report = merge(read_results(file) for file in args.files)
    target = Path(args.out)
    text = FORMATS[args.format](report)
    if is_stdout(args.out):
        print(text, end="")
    else:
        is_an_input = target.exists() and any(target.samefile(file) for file in args.files)
        if is_an_input and args.format != "json":
            raise UsageError(f"--out would overwrite the results in {target}. Name another file.")
        write_report(target, text)
        held = [count(len(report.tasks), "task"), count(len(report.results), "prediction")]
        console(stderr=True).print(one_line(f"Wrote {target}: {', '.join(held)}."), soft_wrap=True)
    if report.missing:
        gaps = (f"shard {gap.shard} ({count(len(gap.tasks), 'task')})" for gap in report.missing)
        raise MachineError(
            f"the report is incomplete. Missing: {', '.join(gaps)}. Run those, and add their files."
        )
    return 0
