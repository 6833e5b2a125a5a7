"""Read a call of `python` or `pytest`, and tell whether it runs tests."""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path

from ..portable.invocation import Invocation
from ..portable.layout import RUNS_UNITTEST, locate

TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|tests?\.py")
DEFINES_TESTS = re.compile(rb"^\s*(async\s+)?def\s+test|^class\s+\w*Test", re.MULTILINE)
_RUNS_PYTEST = re.compile(rb"\bpytest\.main\(")
_RUNNER_FILE = re.compile(r"run[-_]?tests?\.py")
# Without any of these, such a file may only start other programs, which hand over their own tests.
_BUILDS_ON_UNITTEST = re.compile(
    rb"^\s*(import [\w., ]*|from )\bunittest\b|TestRunner\b"
    rb"|\b(get_runner|call_command|execute_from_command_line)\(|\.run_tests\(",
    re.MULTILINE,
)
# unittest reads neither pytest's configuration nor its conftest files.
_UNCONFIGURED = ["-c", os.devnull, "--noconftest"]


def parse_invocation(
    program: str, args: list[str], cwd: str, env: dict[str, str]
) -> Invocation | None:
    """The tests that a call asks for, or None for a call that should run for real."""
    if not {"--version", "-V", "--help", "-h"}.isdisjoint(args):
        return None
    if not program.startswith("python"):
        return Invocation(args, cwd, env, argv=args)
    flags, module, args = _python_options(args)
    call = Invocation(args, cwd, env, [cwd], flags, argv=args)
    if module == "pytest":
        return call
    if module == "unittest":
        return _unittest(call)
    if module:
        return _script(call._replace(module=module), Path(_locate(module, call)), args)
    if not args:
        return None
    file = Path(os.path.abspath(Path(cwd, args[0])))
    return _script(call._replace(first_paths=[str(file.parent)]), file, args[1:])


def _python_options(args: list[str]) -> tuple[list[str], str, list[str]]:
    """The flags that can change an outcome, the module of -m, and the other arguments."""
    flags: list[str] = []
    while args and (found := re.fullmatch(r"-(?=.)([bBEIOPqsSuv]*)(?:([WXm])(.*))?", args[0])):
        switches, option, value = found.groups()
        flags += [f"-{switch}" for switch in switches if switch in "bO"]
        args = args[1:]
        if option and not value and args:
            value, *args = args
        if option == "m":
            return flags, value, args
        flags += [f"-{option}{value}"] if option else []
    return flags, "", args


def _script(call: Invocation, file: Path, argv: list[str]) -> Invocation | None:
    is_there = os.path.isfile(file)
    text = file.read_bytes() if is_there else b""
    defines_tests = DEFINES_TESTS.search(text) and file.name != "setup.py"
    # Another script may be able to start tests, and yet be called for something else.
    entry = text if defines_tests else text.partition(b"__main__")[2]
    runs_pytest, runs_unittest = _RUNS_PYTEST.search(entry), RUNS_UNITTEST.search(entry)
    # A test file that is absent is taken over too, so that its absence is reported.
    has_tests = TEST_FILE.fullmatch(file.name) and (defines_tests or not is_there)
    if not (has_tests or runs_pytest or runs_unittest):
        return _own_runner(call, file, text, argv)
    options = _UNCONFIGURED if runs_unittest and not runs_pytest else []
    # Without any of these, Python would only define the file's tests. pytest runs them instead.
    is_script = runs_pytest or runs_unittest or b"__main__" in text
    script = str(file) if is_script else None
    uses_pytest = not runs_unittest or b"pytest" in text
    args = [str(file), *options]
    return call._replace(args=args, script=script, argv=argv, uses_pytest=uses_pytest)


def _own_runner(call: Invocation, file: Path, text: bytes, argv: list[str]) -> Invocation | None:
    """A call of the project's own runner, if `file` is one that is built on unittest."""
    has_test_command = file.name == "manage.py" and argv[:1] == ["test"]
    if not (has_test_command or _RUNNER_FILE.fullmatch(file.name)):
        return None
    if not _BUILDS_ON_UNITTEST.search(text):
        return None
    # Should it fail before it has its tests, that counts for those that its arguments name.
    roots = [str(file.parent), call.cwd]
    words = [word for word in argv[has_test_command:] if not word.startswith("-")]
    paths = [locate(word, roots).removesuffix("/__init__.py") for word in words]
    return call._replace(
        args=[str(file), *paths],
        script=str(file),
        argv=argv,
        uses_pytest=b"pytest" in text,
        is_own_runner=True,
    )


def _unittest(call: Invocation) -> Invocation:
    """A call of `python -m unittest`, with the files or the folder that it will load."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("-s", "--start-directory", default=".", nargs="?", const=".")
    for option in ("-k", "-p", "--pattern", "-t", "--top-level-directory", "--durations"):
        parser.add_argument(option, nargs="?")
    options, rest = parser.parse_known_args(call.args)
    names = [word for word in rest if not word.startswith("-")]
    if names[:1] in ([], ["discover"]):
        start = names[1] if len(names) > 1 else options.start_directory
        paths = [_locate(start, call).removesuffix("/__init__.py")]
    else:
        paths = [_locate(name, call) for name in names]
    return call._replace(args=paths, unittest=True, uses_pytest=False)


def _locate(name: str, call: Invocation) -> str:
    if name.endswith(".py") or name.startswith("."):
        return name
    roots = ["", *call.env.get("PYTHONPATH", "").split(os.pathsep)]
    return locate(name, [os.path.join(call.cwd, root) for root in roots])
