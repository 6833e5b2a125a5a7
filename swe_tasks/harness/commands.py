"""Read a call of `python` or `pytest`, and tell whether it runs tests."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|tests?\.py")
DEFINES_TESTS = re.compile(rb"^\s*(async\s+)?def\s+test|^class\s+\w*Test", re.MULTILINE)
_RUNS_UNITTEST = re.compile(rb"\bunittest\.main\(|\bTextTestRunner\(")
_RUNS_PYTEST = re.compile(rb"\bpytest\.main\(")
_LOADS_TESTS = re.compile(rb"^def load_tests\(", re.MULTILINE)
_EXCLUDING = ("--ignore", "--ignore-glob", "--deselect")
# unittest reads neither pytest's configuration nor its conftest files.
_UNCONFIGURED = ["-c", os.devnull, "--noconftest"]


@dataclass(frozen=True)
class Command:
    """A run of tests, in pytest's terms."""

    args: list[str]
    cwd: str
    env: dict[str, str]
    first_paths: list[str] = field(default_factory=list)  # what Python would put on sys.path
    flags: list[str] = field(default_factory=list)  # Python's own, such as -Werror
    main: str | None = None  # a file whose `__main__` block runs first
    argv: list[str] = field(default_factory=list)  # for that block
    handovers: int = 0  # how many of that block's calls of a test runner have been dealt with
    from_main: bool = False  # that block has given `args` to pytest.main()
    unittest: bool = False  # unittest's loader says which of a file's tests run
    keywords: list[str] = field(default_factory=list)  # unittest's -k
    pattern: str | None = None  # unittest's -p

    def named_paths(self) -> list[Path]:
        pairs = zip(["", *self.args], self.args)
        names = (
            arg.partition("::")[0] for before, arg in pairs if arg and before not in _EXCLUDING
        )
        paths = (Path(os.path.abspath(Path(self.cwd, name))) for name in names)
        named = (p for p in paths if os.path.isdir(p) or (p.suffix == ".py" and os.path.isfile(p)))
        return list(dict.fromkeys(named))


def interpret(program: str, args: list[str], cwd: str, env: dict[str, str]) -> Command | None:
    """The tests that a call asks for, or None for a call that should run for real."""
    if not {"--version", "-V", "--help", "-h"}.isdisjoint(args):
        return None
    if not program.startswith("python"):
        return Command(args, cwd, env)
    flags, module, args = _python_options(args)
    call = Command(args, cwd, env, [cwd], flags)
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


def _script(call: Command, file: Path, argv: list[str]) -> Command | None:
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


def _unittest(call: Command) -> Command:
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


def _locate(name: str, call: Command) -> str:
    """pytest's spelling of a dotted name such as `tests.test_io.Reader.test_empty`."""
    parts = name.split(".")
    roots = [] if name.endswith(".py") else ["", *call.env.get("PYTHONPATH", "").split(os.pathsep)]
    for root in roots:
        for length in range(len(parts), 0, -1):
            stem = os.path.abspath(Path(call.cwd, root, *parts[:length]))
            for file in filter(os.path.isfile, (f"{stem}/__init__.py", f"{stem}.py")):
                return "::".join([file, *parts[length:]])
    return name
