"""Recognise a task whose work is to repair a test, and whose own tests check that repair."""

import re
from pathlib import PurePosixPath

from swe_tasks.harness.policy.invocations import TEST_FILE
from swe_tasks.harness.policy.protected_files import is_protected
from swe_tasks.task.patch import Patch

from .imports import named_test_files


def find_repaired_tests(solution: Patch, tests: Patch, script: str, instruction: str) -> list[str]:
    """The test files that are the task's source: all of the solution's files, or none.

    A solution must have no say over what judges it. So it may change nothing but test files that
    the instruction names, that the test patch leaves alone and that the script doesn't run.
    """
    paths = sorted(solution.paths)
    run_names = {PurePosixPath(name).name for name in named_test_files(script)}
    for path in paths:
        name = PurePosixPath(path).name
        is_test = TEST_FILE.fullmatch(name) and is_protected(path, ())
        is_asked_for = re.search(rf"(?<![\w/]){re.escape(path)}(?!\w)", instruction, re.ASCII)
        judges_the_task = name in run_names or is_protected(path, tests.paths, paths)
        if not is_test or not is_asked_for or judges_the_task:
            return []
    return paths
