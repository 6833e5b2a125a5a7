import pytest

from swe_tasks.text import first_few, gist

FAILURE = "Traceback\nValueError: only printed\nthe last line"


@pytest.mark.parametrize(
    ("outcome", "line"),
    [
        ("failed", "ValueError: only printed"),
        ("crashed", "the last line"),
        ("timeout", "the last line"),
    ],
)
def test_the_outcome_says_which_line_of_a_failure_matters(outcome, line):
    assert gist(FAILURE, [outcome]) == line


def test_a_long_list_is_cut_and_counted():
    assert first_few(["a", "b"], 2) == "a, b"
    assert first_few(["a", "b", "c", "d"], 2, "; ") == "a; b; and 2 more"


@pytest.mark.parametrize(
    "failure",
    ["E   AssertionError: \nE   \nE   not zero\n\nt.py:3: x", "AssertionError: \n not zero"],
)
def test_a_message_may_start_with_a_newline(failure):
    assert gist(failure).endswith("AssertionError: not zero")
