"""A sandbox keeps the rewritten code of test files, and no later run can tell."""

import pytest

from support import NEW, TEST_FILE

OLDEST = '[runtime]\npython = "3.6"\nrequires = ["pytest==4.6.11"]\n'
WARNS = 'def test_tuple(): assert (0, "always true")\n'


@pytest.mark.parametrize("toml", ["", OLDEST], ids=["newest", "oldest"])
def test_another_file_of_the_same_path_and_size_is_rewritten_again(make_task, verify, toml):
    for value in (1, 2):
        more = f"def test_value(): assert int('{value}') == 3 or FIXED"
        result = verify(make_task(more, toml=toml))
        assert f"{value} == 3" in result.failures[f"{TEST_FILE}::test_value"]["base"]


def test_a_warning_from_rewriting_is_an_error_where_the_project_says_so(make_task, verify):
    strict = {"pytest.ini": "[pytest]\nfilterwarnings = error\n"}
    assert verify(make_task(WARNS)).fail_to_pass == [NEW]
    assert verify(make_task(WARNS, base=strict)).verdict == "invalid"


def test_a_project_that_rewrites_in_its_own_way_gets_its_own_code(make_task, verify):
    conftest = "from _pytest.assertion import rewrite\nrewrite.rewrite_asserts = lambda *_: None\n"
    more = "def test_value(): assert int('1') == 3 or FIXED"
    test = f"{TEST_FILE}::test_value"
    assert "1 == 3" in verify(make_task(more)).failures[test]["base"]
    result = verify(make_task(more, base={"conftest.py": conftest}))
    assert result.failures[test]["base"].endswith("\nAssertionError")
