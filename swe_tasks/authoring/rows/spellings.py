"""Find our tests by the names under which a dataset has published them."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from urllib.parse import unquote

from swe_tasks.task.syntax_tree import parse_or_empty

# Such as "test_x (module.Class)". Since Python 3.11, the method stands in the brackets too.
_UNITTEST_NAME = re.compile(r"(?P<method>\w+) \((?P<owner>[\w.]+?)(?:\.(?P=method))?\)")


class PublishedNames:
    """Our test ids, by every name that a log parser may have given them."""

    def __init__(self, tests: Iterable[str], read: Callable[[str], bytes]) -> None:
        """`read` gives a file of the tests, or no bytes if there is none."""
        self._ids = list(tests)
        self._known = set(self._ids)
        self._read = read
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for test in self._ids:
            for name in set(_names(test)):
                self._by_name[name].append(test)
        self._summaries = cache(self._read_summaries)

    def find(self, published: str) -> list[str]:
        """The tests that a name may stand for. A name that was cut short can fit several."""
        name = published.strip().replace("::()::", "::")  # as pytest wrote it before 4.0
        for exact in (name, unquote(name)):  # our own exports escape what a log would lose
            if exact in self._known:
                return [exact]
        unittest_name = _UNITTEST_NAME.match(name)  # a subtest's parameters may follow
        if unittest_name:
            name = f"{unittest_name['owner']}.{unittest_name['method']}"
        if name in self._by_name:
            return self._by_name[name]
        return [test for test in self._ids if self._summary(test) == published.strip()]

    def _summary(self, test: str) -> str | None:
        """The first line of a test's docstring, which unittest prints in place of its name."""
        path, _, name = test.partition("::")
        summaries = self._summaries(path)
        # A method that its class lacks is inherited.
        return summaries.get(name, summaries.get(name.rpartition("::")[2]))

    def _read_summaries(self, path: str) -> dict[str, str | None]:
        """The summary of each method in a file: by `Class::method`, and by its name alone."""
        module = parse_or_empty(self._read(path))
        summaries: dict[str, str | None] = {}
        for owner in module.body:
            if not isinstance(owner, ast.ClassDef):
                continue
            for method in owner.body:
                if isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef):
                    summary = (ast.get_docstring(method) or "").partition("\n")[0].strip()
                    summaries[f"{owner.name}::{method.name}"] = summary or None
                    summaries.setdefault(method.name, summary or None)
        return summaries


def _names(test: str) -> Iterator[str]:
    """The inexact names of a test."""
    yield test.partition(" ")[0]  # a parser has split its line at the spaces
    yield " ".join(test.split())
    path, _, name = test.partition("::")
    function, bracket, parameters = name.partition("[")
    if parameters.startswith("/"):  # one parser keeps only the last part of an absolute path
        yield f"{path}::{function}[/{parameters.rpartition('/')[2]}"
    owners = function.split("::")
    yield owners[-1] + bracket + parameters
    # Any folder may be the one from which the module was imported.
    modules = path.removesuffix(".py").removesuffix("/__init__").split("/")
    for start in range(len(modules)):
        yield ".".join([*modules[start:], *owners])
