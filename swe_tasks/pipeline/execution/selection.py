"""Which test files run when a task has no tests/test.sh."""

import re
from pathlib import PurePosixPath

from swe_tasks.errors import TaskError
from swe_tasks.harness.contract.files import Files
from swe_tasks.harness.policy.invocations import DEFINES_TESTS, TEST_FILE
from swe_tasks.task.folder import SCRIPT, TEST_PATCH

# Matches a stem that suggests tests, though pytest's patterns miss it: check_io or io_tests.
_TEST_LIKE_STEM = re.compile(r"(^|_)(tests?|check)_|_tests?$")


def default_test_files(test_patch_files: Files) -> list[str]:
    """The files to run, out of those that the test patch adds or changes.

    They are the files with a test file's name, or else those that define tests. Files with a
    test-like name are added to them.
    """
    sources = {}
    for path, file in test_patch_files.items():
        if file and path.endswith(".py"):
            sources[path] = file.data
    named = [path for path in sources if TEST_FILE.fullmatch(PurePosixPath(path).name)]
    defining = [path for path in sources if DEFINES_TESTS.search(sources[path])]

    selected = list(named or defining)
    candidates = defining if selected else list(sources)
    for path in candidates:
        stem = PurePosixPath(path).stem
        # A test file that names it takes its classes from there, and they would run twice.
        is_helper = any(stem.encode() in sources[test_file] for test_file in named)
        if _TEST_LIKE_STEM.search(stem) and not is_helper and path not in selected:
            selected.append(path)
    if not selected:
        raise TaskError(
            f"{TEST_PATCH} adds or changes no test file, such as tests/test_x.py. "
            f"Add one, or name the tests to run in {SCRIPT}."
        )
    return selected
