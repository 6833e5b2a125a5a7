"""Which files and tests each process of a call gets.

A call is one process. It takes more after a crash, and if the task isolates files or classes. Each
of those collects afresh, and runs only what is left.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable

from ..contract.job import Isolation
from ..contract.report import covers
from ..portable.events import CollectedTest


class _Listing:
    """One runner's tests as they were first collected, and which of them are still to run."""

    def __init__(self, tests: list[CollectedTest], is_selected: Callable[[str], bool]) -> None:
        self.tests = tests
        self.left = {index for index, test in enumerate(tests) if is_selected(test.id)}

    def match(self, collected: list[CollectedTest]) -> dict[int, int]:
        """The index of each test that a later process has collected, by its position there."""
        indexes: defaultdict[str, deque[int]] = defaultdict(deque)
        for index, test in enumerate(self.tests):
            indexes[test.id].append(index)
        matches = {}
        for position, test in enumerate(collected):
            if indexes[test.id]:
                matches[position] = indexes[test.id].popleft()
        # An id may differ in each process. Such a test is known by its place.
        unmatched = set(range(len(self.tests))) - set(matches.values())
        if len(collected) == len(self.tests):
            matches.update({position: position for position in unmatched - matches.keys()})
        return dict(sorted(matches.items()))


class Schedule:
    """Keeps track of one call."""

    def __init__(self, isolation: Isolation, is_selected: Callable[[str], bool]) -> None:
        self.file: str | None = None  # the one that is being run, if files are isolated
        self.has_crashed = False  # so the process lacks what the earlier tests have left
        self._isolation = isolation
        self._is_selected = is_selected
        self._closed_paths: set[str] = set()
        self._listings: list[_Listing] = []  # a script may start several runners
        self.start_process()

    def start_process(self) -> None:
        """Get ready for a new process."""
        self._runner = -1
        self._indexes: dict[int, int] = {}
        self._group: str | None = None
        self._has_other_files = False
        self._has_other_groups = False

    def wants(self, path: str, *, is_file: bool) -> bool:
        """Whether this process is to collect a file or a folder."""
        if path in self._closed_paths:
            return False
        if self._isolation == "call" or not is_file:
            return True
        self.file = self.file or path
        self._has_other_files = self._has_other_files or path != self.file
        return path == self.file

    def close_path(self, path: str) -> None:
        """Have no later process collect `path`."""
        self._closed_paths.add(path)

    def has_tests_under(self, path: str) -> bool:
        """Whether an earlier collection has found tests there."""
        listings = self._listings[self._runner + 1 :]
        return any(covers(path, test.id) for listing in listings for test in listing.tests)

    def choose(self, collected: list[CollectedTest]) -> tuple[dict[int, str], list[str]]:
        """The ids of the tests that this runner is to run, by position, and those it has lost."""
        self._runner += 1
        if self._runner == len(self._listings):
            self._listings.append(_Listing(collected, self._is_selected))
        listing = self._listings[self._runner]
        self._indexes = listing.match(collected)
        lost = sorted(listing.left - set(self._indexes.values()))
        listing.left.difference_update(lost)
        chosen = {}
        for position, index in self._indexes.items():
            if index in listing.left and self._wants_group(listing.tests[index].group):
                chosen[position] = listing.tests[index].id
        return chosen, [listing.tests[index].id for index in lost]

    def finish(self, position: int) -> str:
        """Note that the runner's test at `position` has its outcome, and return its id."""
        listing = self._listings[self._runner]
        index = self._indexes[position]
        listing.left.discard(index)
        return listing.tests[index].id

    def abandon(self) -> list[str]:
        """Give up the tests that are left, as no process gets to them, and return their ids."""
        tests = []
        for listing in self._listings:
            tests += [listing.tests[index].id for index in sorted(listing.left)]
            listing.left.clear()
        self._has_other_groups = False
        return tests

    @property
    def has_tests_left(self) -> bool:
        return any(listing.left for listing in self._listings)

    def move_on(self) -> bool:
        """Turn to the next class or file after a process's end. Return whether there is one."""
        if self._has_other_groups:
            return True
        if not self._has_other_files or self.file is None:
            return False
        self.close_path(self.file)
        self.file = None
        self.has_crashed = False
        self._listings = []
        return True

    def _wants_group(self, group: str) -> bool:
        if self._isolation != "class":
            return True
        if self._group is None:
            self._group = group
        self._has_other_groups = self._has_other_groups or group != self._group
        return group == self._group
