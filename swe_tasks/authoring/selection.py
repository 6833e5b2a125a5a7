"""Which tests a new task runs, and which of them it may ignore."""

import os
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from ..harness.commands import DEFINES_TESTS, TEST_FILE
from ..harness.records import FAILING
from ..pipeline.setup import Fix, Setup
from ..verdict.models import TaskResult


def neighbours(setup: Setup) -> list[str]:
    """The test files that the test patch leaves alone, the nearest to the change first."""
    touched = [PurePosixPath(path) for path in setup.tests]
    modules = {
        path.parent.name if path.stem == "__init__" else path.stem
        for path in map(PurePosixPath, setup.task.solution.paths)
    }

    def nearness(path: PurePosixPath) -> tuple[int, bool, float]:
        shared = max(len(set(path.parents) & set(other.parents)) for other in touched)
        subject = path.stem.removeprefix("test_").removesuffix("_test")
        likeness = max(SequenceMatcher(None, path.stem, other.stem).ratio() for other in touched)
        return shared, subject in modules, likeness

    def has_tests(path: str) -> bool:
        file = setup.snapshot.get(path)
        return bool(file and DEFINES_TESTS.search(file.data))

    others = sorted(setup.snapshot.paths - setup.tests.keys())
    named = [PurePosixPath(path) for path in others if TEST_FILE.fullmatch(os.path.basename(path))]
    return list(filter(has_tests, map(str, sorted(named, key=nearness, reverse=True))))


def failing_before(setup: Setup, result: TaskResult) -> list[str]:
    """The tests that fail in both phases, and that the test patch neither adds nor changes."""
    former = {
        test: old_id
        for test, outcomes in result.tests.items()
        if FAILING.issuperset([*outcomes.base, *outcomes.fixed])
        and (old_id := setup.id_before_test_patch(test))
    }
    if not former:
        return []
    # Data, or a fixture in another file, can add or change a test too. A run without the test
    # patch shows whether this one was there, and was failing already.
    files = sorted({test.partition("::")[0] for test in former.values()})
    job = replace(setup.job("base", Fix({}, [], []), [1]), tests={}, script=None, test_files=files)
    runs = setup.submit(job).result().runs
    return [
        test
        for test, old_id in former.items()
        for run in runs
        if run.tests.get(old_id) in FAILING or old_id in run.uncollected
    ]
