"""`swe-tasks import`, given SWE-bench rows."""

import argparse
from collections import Counter

from rich.console import Console
from rich.text import Text

from swe_tasks.authoring.git.history import History, open_history
from swe_tasks.authoring.rows.compare import ListComparison
from swe_tasks.authoring.rows.importer import RowImporter
from swe_tasks.authoring.rows.read import Row, read_rows
from swe_tasks.authoring.rows.results import RowResult, Summary, summarise
from swe_tasks.authoring.rows.selection import select_rows
from swe_tasks.errors import MachineError, TaskError, UsageError
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.text import count, first_few, one_line

from .arguments import add_runner
from .choices import add_choices, read_choices
from .terminal import ProgressDisplay, console, print_json, status, table

_TESTS_SHOWN = 5  # of each difference; --json has them all


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options that only rows have."""
    add = parser.add_argument
    add("--only", action="append", default=[], metavar="ID", help="only the row with this id")
    add("--keep-invalid", action="store_true", help="also write rows' tasks that are not valid")
    add_choices(parser)
    add_runner(parser)


def refuse_options(args: argparse.Namespace) -> None:
    """Raise `UsageError` if one of those options is given for community folders."""
    parser = argparse.ArgumentParser()
    configure(parser)
    for name, default in vars(parser.parse_args([])).items():
        if getattr(args, name) != default:
            option = name.replace("_", "-")
            raise UsageError(f"--{option} is for rows, and not for folders. Leave it out.")


def run(args: argparse.Namespace) -> int:
    """Import the rows of the files in `args.folders`."""
    if args.stand_in or args.recount:
        raise UsageError("--stand-in and --recount are for folders, not for rows. Leave them out.")
    records = read_rows(args.folders)
    if not args.repo:
        raise UsageError("Rows hold no source. Give a clone of their repository with --repo.")
    if args.into.is_file():
        raise UsageError(f"{args.into} is a file. Give a folder to --into.")
    with open_history(args.repo) as history:
        selection = select_rows(records, history, args.only)
        results = [*_import(history, selection.rows, args), *selection.settled]
    summary = summarise(results, selection.other_repositories)
    out = console(stderr=args.json)
    for result in results:
        _print_row(result, out)
    _print_summary(summary, out)
    if args.json:
        rows = [result.model_dump(mode="json") for result in results]
        print_json(rows=rows, summary=summary.model_dump(mode="json"))
    return _exit_status(summary)


def _import(history: History, rows: list[Row], args: argparse.Namespace) -> list[RowResult]:
    """Import with a display of the progress. The results are in the order of `rows`."""
    if not rows:
        return []
    by_id = {}
    choices = read_choices(args)
    with (
        ProgressDisplay(len(rows)) as progress,
        Session(args.runner, args.jobs, progress) as session,
    ):
        args.into.mkdir(parents=True, exist_ok=True)
        importer = RowImporter(history, args.into, session, choices, keeps_all=args.keep_invalid)
        for result in importer.run(rows):
            by_id[result.id] = result
            progress.finish(result.id, result.status, _remark(result))
    return [by_id[row.instance_id] for row in rows]


def _exit_status(summary: Summary) -> int:
    if "error" in summary.statuses:
        return MachineError.exit_status
    if "refused" in summary.statuses:
        return UsageError.exit_status
    if summary.statuses.keys() <= {"valid", "needs-hardware", "skipped"}:
        return 0
    return TaskError.exit_status


def _remark(result: RowResult) -> str:
    """What follows a row's status."""
    remarks = [result.cause] if result.cause else []
    for name, tests in _comparisons(result).items():
        remarks.append(f"same {name}" if tests.is_same else f"{name} differs")
    if result.resumed:
        remarks.append("from an earlier run")
    elif result.seconds:
        remarks.append(f"{result.seconds:.1f} s")
    return f" ({', '.join(remarks)})"


def _comparisons(result: RowResult) -> dict[str, ListComparison]:
    both = {"F2P": result.fail_to_pass, "P2P": result.pass_to_pass}
    return {name: tests for name, tests in both.items() if tests}


def _print_row(result: RowResult, out: Console) -> None:
    heading = Text.assemble(one_line(result.id), ": ", status(result.status), _remark(result))
    out.print(heading, soft_wrap=True)
    lines = [f"{reason.code}: {reason.message}" for reason in result.reasons]
    for name, tests in _comparisons(result).items():
        lines += _difference_lines(name, tests)
    for line in lines:
        out.print(f"  {one_line(line)}", soft_wrap=True)


def _difference_lines(name: str, tests: ListComparison) -> list[str]:
    lines = []
    if tests.missing:
        seen = Counter(test.seen for test in tests.missing)
        tally = ", ".join(f"{number} {word}" for word, number in seen.most_common())
        lines.append(f"published {name}, but not here: {tally}, of {tests.published}")
    for test in tests.missing[:_TESTS_SHOWN]:
        detail = f": {test.detail}" if test.detail else ""
        lines.append(f"  {test.published} is {test.seen}{detail}")
    if len(tests.missing) > _TESTS_SHOWN:
        lines.append(f"  and {len(tests.missing) - _TESTS_SHOWN} more")
    if tests.extra:
        lines.append(f"{name} here, but not published: {first_few(tests.extra, _TESTS_SHOWN)}")
    return lines


def _print_summary(summary: Summary, out: Console) -> None:
    tally = ", ".join(f"{number} {word}" for word, number in summary.statuses.items())
    out.print(f"\n{count(summary.rows, 'row')}: {tally}")
    if summary.other_repositories:
        out.print(f"Skipped {count(summary.other_repositories, 'row')} of other repositories.")
    if "valid" in summary.statuses:
        agreements = [
            ("Every published F2P test", summary.with_published_fail_to_pass),
            ("The same F2P list", summary.same_fail_to_pass),
            ("The same P2P list", summary.same_pass_to_pass),
        ]
        out.print(table(["Valid, with", "Rows"], agreements))
    if summary.causes:
        out.print(table(["Not valid", "Rows"], summary.causes.items()))
