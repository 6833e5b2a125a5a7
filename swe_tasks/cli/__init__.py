"""The `swe-tasks` command: parse, call, print.

Each command is a module with `configure(parser)` and `run(args)`. Only the one that is called gets
imported, which keeps `--help` quick.
"""

import argparse
import io
import logging
import signal
import sys
from collections.abc import Collection, Sequence
from importlib import import_module

from swe_tasks import settings

from .failures import report_failure
from .logs import add_log_options, showing_log

logger = logging.getLogger(__name__)

_COMMANDS = {
    "verify": "prove that tasks' tests go from fail to pass",
    "run": "put a model to work on the tasks, and score it",
    "grade": "score models' patches against the tasks",
    "add": "make a verified task from a commit or a pull request",
    "mine": "make a task of each commit in a history that gives a valid one",
    "probe": "call Paddle's operators with zero-size tensors, to find the next tasks",
    "checkout": "make the workspace that a model gets for a task",
    "export": "write tasks for SWE-bench's harness, Hugging Face or Harbor",
    "matrix": "divide tasks into the jobs of a GitHub Actions matrix",
    "report": "merge result files into Markdown, HTML, JUnit XML or JSON",
    "lint": "find faults in tasks without running them",
    "import": "turn SWE-bench rows or SWE-Paddle community folders into tasks",
    "list": "show tasks and their recorded verdicts",
    "doctor": "show what this machine can run, and how to get the rest",
    "clean": "free the space that the cache and the images take",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a title may not fit the locale
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The log is shown before the command is imported, since that may fail too.
    log_options, _ = _log_parser().parse_known_args(words)
    with showing_log(log_options):
        try:
            return _run(words)
        except (Exception, KeyboardInterrupt) as error:
            logger.debug("the command is cut short", exc_info=error)
            return report_failure(error)


def build_parser(commands: Collection[str] = tuple(_COMMANDS)) -> argparse.ArgumentParser:
    """The parser. It lists every command, but imports and configures only `commands`."""
    parser = argparse.ArgumentParser(
        prog="swe-tasks",
        description="Build and verify datasets of software-engineering tasks.",
        epilog="Exit status: 0 fine, 1 a task is at fault, 2 a wrong call, "
        "3 the machine or swe-tasks failed.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    add_log_options(parser, "-v")  # --verbose here would make `--ver` ambiguous
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in commands:
            module = import_module(f".{name}_command", __name__)
            module.configure(command)
            add_log_options(command, "-v", "--verbose")
            command.set_defaults(run=module.run)
    return parser


def _run(words: list[str]) -> int:
    positionals = [word for word in words if not word.startswith("-")]
    args = build_parser(commands=positionals[:1]).parse_args(words)
    settings.load()
    return int(args.run(args))


def _log_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="swe-tasks", add_help=False, allow_abbrev=False)
    add_log_options(parser, "-v", "--verbose")
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"swe-tasks {version('swe-tasks')}")
        parser.exit()
