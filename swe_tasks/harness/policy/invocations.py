"""Read a call of `python` or `pytest`, and tell whether it runs tests."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..contract.invocation import Invocation

TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|tests?\.py")
DEFINES_TESTS = re.compile(rb"^\s*(async\s+)?def\s+test|^class\s+\w*Test", re.MULTILINE)
_RUNS_UNITTEST = re.compile(rb"\bunittest\.main\(|\bTextTestRunner\(")
_RUNS_PYTEST = re.compile(rb"\bpytest\.main\(")
_LOADS_TESTS = re.compile(rb"^def load_tests\(", re.MULTILINE)
# unittest reads neither pytest's configuration nor its conftest files.
_UNCONFIGURED = ["-c", os.devnull, "--noconftest"]


def parse_invocation(
    program: str, args: list[str], cwd: str, env: dict[str, str]
) -> Invocation | None:
    """The tests that a call asks for, or None for a call that should run for real."""
    if not {"--version", "-V", "--help", "-h"}.isdisjoint(args):
        return None
    if not program.startswith("python"):
        return Invocation(args, cwd, env)
    flags, module, args = _python_options(args)
    call = Invocation(args, cwd, env, [cwd], flags)
    if module == "pytest":
        return call
    if module == "unittest":
        return _unittest(call)
    if module:
        return _script(call, Path(_locate(module, call)), args)
    if not args:
        return None
    file = Path(os.path.abspath(Path(cwd, args[0])))
    return _script(replace(call, first_paths=[str(file.parent)]), file, args[1:])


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
    runs_pytest, runs_unittest = _RUNS_PYTEST.search(entry), _RUNS_UNITTEST.search(entry)
    # A test file that is absent is taken over too, so that its absence is reported.
    has_tests = TEST_FILE.fullmatch(file.name) and (defines_tests or not is_there)
    if not (has_tests or runs_pytest or runs_unittest):
        return None
    options = _UNCONFIGURED if runs_unittest and not runs_pytest else []
    return replace(call, args=[str(file), *options], main=str(file), argv=argv)


def _unittest(call: Invocation) -> Invocation:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("-k", action="append", default=[], nargs="?", const="")
    parser.add_argument("-s", "--start-directory", default=".", nargs="?", const=".")
    parser.add_argument("-p", "--pattern", default="test*.py", nargs="?", const="test*.py")
    parser.add_argument("-t", "--top-level-directory", nargs="?")
    parser.add_argument("--durations", nargs="?")
    options, rest = parser.parse_known_args(call.args)
    names = [word for word in rest if not word.startswith("-")]
    call = replace(call, unittest=True, keywords=options.k)
    if names[:1] not in ([], ["discover"]):
        return replace(call, args=[*(_locate(name, call) for name in names), *_UNCONFIGURED])
    defaults = [options.start_directory, options.pattern, options.top_level_directory]
    start, pattern, top = names[1:4] + defaults[len(names[1:4]) :]
    folder = Path(call.cwd, start)
    if not folder.is_dir():
        folder = Path(call.cwd, _locate(start, call).removesuffix("/__init__.py"))
    # A folder that is not there stays an argument, so that its absence is reported.
    files = list(map(str, _discover(folder, pattern))) if folder.is_dir() else [start]
    return replace(
        call,
        args=[*(files or ["--collect-only"]), *_UNCONFIGURED],
        first_paths=[os.path.abspath(Path(call.cwd, top or start)), call.cwd],
        pattern=pattern,
    )


def _discover(folder: Path, pattern: str) -> Iterator[Path]:
    """The files that unittest would load, found without importing any."""
    for path in sorted(folder.iterdir()):
        package = path / "__init__.py"
        if os.path.isfile(package):
            text = package.read_bytes()
            if _LOADS_TESTS.search(text) or DEFINES_TESTS.search(text):
                yield package
            if not _LOADS_TESTS.search(text):
                yield from _discover(path, pattern)
        elif path.suffix == ".py" and path.stem.isidentifier() and path.match(pattern):
            yield path


def _locate(name: str, call: Invocation) -> str:
    """pytest's spelling of a dotted name such as `tests.test_io.Reader.test_empty`."""
    parts = name.split(".")
    roots = [] if name.endswith(".py") else ["", *call.env.get("PYTHONPATH", "").split(os.pathsep)]
    for root in roots:
        for length in range(len(parts), 0, -1):
            stem = os.path.abspath(Path(call.cwd, root, *parts[:length]))
            for file in filter(os.path.isfile, (f"{stem}/__init__.py", f"{stem}.py")):
                return "::".join([file, *parts[length:]])
    return name
