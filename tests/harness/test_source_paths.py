"""Source that is named like tests."""

import pytest

from support import BUGGY, FIXED, NEW, TEST_FILE
from support.clones import NEW_TEST, OLD_TESTS
from swe_tasks.harness.policy.protected_files import is_protected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("web/test/client.py", False),
        ("web/test/forms/fields.py", False),
        ("web/test/tests/helpers.py", True),
        ("web/test/conftest.py", True),
        ("web/test/test_client.py", True),
        ("web/tests/helpers.py", True),
    ],
)
def test_a_source_path_frees_nothing_of_the_tests(path, expected):
    assert is_protected(path, ["web/test/test_client.py"], ["web/test"]) == expected


def test_a_build_keeps_what_it_makes_in_a_source_path(make_task, verify):
    task = make_task(
        base={"stats.py": None, "mean.in": BUGGY, "web/test/stats.py": BUGGY},
        tests={TEST_FILE: "from web.test " + OLD_TESTS + NEW_TEST},
        solution={"mean.in": FIXED},
        toml='[runtime]\nbuild = "command"\ncommand = "cp mean.in web/test/stats.py"\n'
        '[tests]\nsource_paths = ["web/test"]\n',
    )
    assert verify(task, repeat=1).fail_to_pass == [NEW]


def test_a_solution_may_create_a_package_named_test(make_task, verify):
    task = make_task(
        tests={TEST_FILE: "def test_new():\n    from test import mean\n"},
        solution={"test/__init__.py": FIXED},
        toml='[tests]\nsource_paths = ["test"]\n',
    )
    assert verify(task, repeat=1).fail_to_pass == [NEW]
