"""Which files run when a task has no tests/test.sh."""

import pytest

from swe_tasks.errors import TaskError
from swe_tasks.harness.contract.files import REGULAR, File
from swe_tasks.pipeline.execution.selection import default_test_files

TESTS = File.of(b"def test_it(): pass\n", REGULAR)
NO_TESTS = File.of(b"LIMIT = 1\n", REGULAR)
HEIR = File.of(b"from io_tests import Base\n", REGULAR)


@pytest.mark.parametrize(
    ("files", "selected"),
    [
        ({"test_a.py": NO_TESTS, "helper.py": TESTS}, ["test_a.py"]),
        ({"cases.py": TESTS, "helper.py": NO_TESTS}, ["cases.py"]),
        ({"check_io.py": TESTS, "test_a.py": TESTS}, ["test_a.py", "check_io.py"]),
        ({"check_io.py": NO_TESTS, "test_a.py": TESTS}, ["test_a.py"]),
        ({"check_io.py": NO_TESTS}, ["check_io.py"]),
        ({"io_tests.py": TESTS}, ["io_tests.py"]),
        ({"io_tests.py": TESTS, "test_a.py": HEIR}, ["test_a.py"]),
    ],
)
def test_the_files_that_run(files, selected):
    assert default_test_files(files) == selected


def test_a_test_patch_without_a_test_file_is_refused():
    with pytest.raises(TaskError, match="no test file"):
        default_test_files({"test_deleted.py": None, "test_data.txt": TESTS, "a.py": NO_TESTS})
