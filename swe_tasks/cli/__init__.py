"""The `swe-tasks` command: parse, call, print. Errors are printed here and nowhere else.

Each command is a module with `configure(parser)` and `run(args)`. Only the one that is called gets
imported, which keeps `--help` quick.
"""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from ..errors import SweTasksError
from ..text import printable

_COMMANDS = {
    "verify": "prove that tasks' tests go from fail to pass",
    "grade": "score models' patches against the tasks",
    "add": "make a verified task from a commit or a pull request",
    "mine": "make a task of each commit in a history that gives a valid one",
    "probe": "call Paddle's operators with zero-size tensors, to find the next tasks",
    "checkout": "make the workspace that a model gets for a task",
    "export": "write tasks for SWE-bench's harness, Hugging Face or Harbor",
    "matrix": "divide tasks into the jobs of a GitHub Actions matrix",
    "report": "merge result files into Markdown, HTML, JUnit XML or JSON",
    "lint": "find faults in tasks without running them",
    "import": "turn SWE-Paddle community folders into tasks",
    "list": "show tasks and their recorded verdicts",
    "doctor": "show what this machine can run, and how to get the rest",
    "clean": "free the space that the cache and the images take",
}
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a title may not fit the locale
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        args = _parser(argv).parse_args(argv)
        return int(args.run(args))
    except SweTasksError as error:
        print(f"swe-tasks: {printable(error)}", file=sys.stderr)
        return error.exit_status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        print(f"swe-tasks: {printable(_explain(error))}", file=sys.stderr)
        return 2 if type(error) in _WRONG_PATH else 3
    except KeyboardInterrupt:
        print("swe-tasks: interrupted. Run it again to resume.", file=sys.stderr)
        return _INTERRUPTED


_WRONG_PATH = {
    FileNotFoundError: "does not exist. Check the path.",
    FileExistsError: "is in the way, where a folder is needed. Name another path, or move it.",
    PermissionError: "is closed to you. Check its permissions, or name another path.",
    IsADirectoryError: "is a folder. Name a file.",
    NotADirectoryError: "has a file where a folder is needed. Check the path.",
}


def _explain(error: OSError) -> str:
    if error.filename and not error.filename2 and type(error) in _WRONG_PATH:
        return f"{error.filename} {_WRONG_PATH[type(error)]}"
    return f"{error}. Check the path, and the free space."


def _parser(argv: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="swe-tasks",
        description="Build and verify datasets of software-engineering tasks.",
        epilog="Exit status: 0 fine, 1 a task is at fault, 2 a wrong call, 3 the machine failed.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:
            module = import_module(f".{name}_command", __name__)
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"swe-tasks {version('swe-tasks')}")
        parser.exit()
