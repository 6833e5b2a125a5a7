"""Measure swe-tasks against its targets. Each row measures both of its sides in the same run.

Environments, images and compiled objects are warm, and no result is cached, unless a row says so.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from swe_tasks.cli.terminal import console, table

from . import generated_tasks, grading, paddle_tasks
from .measure import Measurement, Row

# Each takes a scratch folder and a number of runs. It yields every row's measurement in each run.
BENCHMARKS: dict[str, Callable[[Path, int], Iterator[Measurement]]] = {
    "local": paddle_tasks.local,
    "docker": paddle_tasks.docker,
    "graft": paddle_tasks.graft,
    "grader": grading.grader,
    "grade": grading.grade,
    "many-classes": generated_tasks.many_classes,
    "many-tasks": generated_tasks.many_tasks,
    "many-tests": generated_tasks.many_tests,
    "start-up": generated_tasks.start_up,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--runs", type=int, default=3, help="how many give a median (default: 3)")
    options = parser.parse_args()
    if unknown := set(options.rows) - BENCHMARKS.keys():
        parser.error(f"there is no row {min(unknown)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    measured: dict[str, list[Measurement]] = {}
    for name in options.rows or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            for measurement in BENCHMARKS[name](Path(folder), options.runs):
                print(" | ".join(Row([measurement]).cells()), file=sys.stderr)
                measured.setdefault(measurement.work, []).append(measurement)
    rows = [Row(measurements) for measurements in measured.values()]
    columns = ["Work", "Seconds", "Against", "Seconds", "Result", "Target", ""]
    console().print(table(columns, [row.cells() for row in rows]))
    sys.exit(not all(row.is_met for row in rows))


main()
