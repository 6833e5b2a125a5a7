"""Report what unittest's loader loads, and give its tests the ids that pytest would."""

import fnmatch
import inspect
import os
import sys
import traceback
import unittest
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, Optional, Union

from ..portable.events import CollectedTest, Skipped, Uncollected
from ..portable.layout import locate
from . import compat
from .fork_server import ForkServer
from .outcomes import shortened


class WatchedLoading:
    """Announces each file that unittest loads. One that fails is reported, and the rest go on."""

    def __init__(self, server: ForkServer, tree: Path, script: Optional[Path]) -> None:
        self.is_paused = False  # a test may use a loader of its own
        self._server = server
        self._tree = tree
        self._script = script
        self._files: Dict[int, str] = {}  # the file that each test came from, by the test's `id`

    def install(self) -> None:
        """Watch every loader of this process."""
        real_load = unittest.TestLoader.loadTestsFromName

        def load_name(loader: unittest.TestLoader, name: str, module: Any = None) -> Any:
            if self.is_paused:
                return real_load(loader, name, module)
            if module is None:
                target = locate(name, sys.path)
            else:
                target = "::".join([getattr(module, "__file__", ""), *name.split(".")])
            return self._load(target, lambda: real_load(loader, name, module))

        unittest.TestLoader.loadTestsFromName = load_name  # type: ignore[assignment]
        compat.wrap_discovery(self._discover)

    def describe(self, tests: List[unittest.TestCase]) -> List[CollectedTest]:
        """The tests with their ids. Each stands under the script, or else the file that gave it."""
        class_names: Dict[str, Dict[type, str]] = {}
        described = []
        for test in tests:
            file = str(self._script or self._files.get(id(test)) or _file_of(type(test)))
            if file not in class_names:
                class_names[file] = _classes_in(file)
            name = _name_in(file, test, class_names[file])
            test_id = f"{os.path.relpath(file, self._tree)}::{name}"
            group = test_id.rpartition("::")[0]
            described.append(CollectedTest(test_id, group, _definition(test)))
        return described

    def _discover(self, path: str, pattern: str, load: Callable[[], Any]) -> Any:
        """Load one path of a discovery. Return its tests, and whether to search it further."""
        is_package = os.path.isfile(f"{path}/__init__.py")
        is_test_file = path.endswith(".py") and fnmatch.fnmatch(os.path.basename(path), pattern)
        if self.is_paused or not (is_package or is_test_file):
            return load()
        should_search = False

        def load_tests() -> unittest.TestSuite:
            nonlocal should_search
            tests, should_search = load()
            return unittest.TestSuite() if tests is None else tests

        tests = self._load(path, load_tests)
        return tests, should_search

    def _load(self, target: str, load: Callable[[], unittest.TestSuite]) -> unittest.TestSuite:
        """The tests of a package, a file or `file::Class::test`. None if loading them fails."""
        place, separator, rest = target.partition("::")
        path = os.path.relpath(place or self._tree, self._tree)
        is_file = os.path.isfile(place) and Path(place) != self._script
        if not self._server.may_collect(path, is_file=is_file):
            return unittest.TestSuite()
        try:
            suite = load()
            problem = _problem_in(suite, path, separator + rest)
        except unittest.SkipTest as skip:
            problem = Skipped(path, str(skip))
        except Exception:
            problem = Uncollected(path, shortened(traceback.format_exc()), is_not_found=False)
        self._server.may_collect("", is_file=False)
        if problem:
            self._server.emit(problem)
            return unittest.TestSuite()
        for test in flatten(suite):
            self._files[id(test)] = f"{place}/__init__.py" if os.path.isdir(place) else place
        return suite


def flatten(suite: Any) -> Iterator[unittest.TestCase]:
    """The tests of a suite, and of the suites in it."""
    if isinstance(suite, unittest.BaseTestSuite):
        for member in suite:
            yield from flatten(member)
    elif suite is not None:  # a suite forgets the tests that it has run
        yield suite


def _problem_in(
    suite: unittest.TestSuite, path: str, name: str
) -> Union[Skipped, Uncollected, None]:
    """What the loader has put into `suite` in place of the tests of `path`, if anything."""
    result = unittest.TestResult()
    for test in filter(compat.is_load_failure, flatten(suite)):
        test.run(result)
    if result.errors:
        detail = shortened(result.errors[0][1])
        is_not_found = bool(name) and "AttributeError" in detail and "Failed to" not in detail
        return Uncollected(path + name if is_not_found else path, detail, is_not_found)
    if result.skipped:
        return Skipped(path, result.skipped[0][1])
    return None


def _file_of(test_class: type) -> str:
    return str(getattr(sys.modules.get(test_class.__module__), "__file__", ""))


def _classes_in(file: str) -> Dict[type, str]:
    """The name that the module in `file` has for each class."""
    names = {}
    for module in list(sys.modules.values()):
        # Through `__dict__`, as a lazy module would load itself for any other attribute.
        members = object.__getattribute__(module, "__dict__") if inspect.ismodule(module) else {}
        if members.get("__file__") == file:
            classes = [name for name in members if issubclass(type(members[name]), type)]
            names.update({members[name]: name for name in classes})
    return names


def _name_in(file: str, test: unittest.TestCase, class_names: Dict[type, str]) -> str:
    """What follows `file` in a test's id."""
    test_class = type(test)
    if not isinstance(test, unittest.TestCase):
        return str(test)
    if test_class in class_names and test_class.__init__ is unittest.TestCase.__init__:
        return f"{class_names[test_class]}::{compat.method_name(test)}"
    if _file_of(test_class) == file:
        return f"{test_class.__name__}::{compat.method_name(test)}"
    return test.id()


def _definition(test: unittest.TestCase) -> str:
    """Where a test's method stands."""
    name = compat.method_name(test) if isinstance(test, unittest.TestCase) else "__call__"
    code = getattr(inspect.unwrap(getattr(type(test), name, len)), "__code__", None)
    return f"{os.path.basename(code.co_filename)}:{code.co_firstlineno}" if code else ""
