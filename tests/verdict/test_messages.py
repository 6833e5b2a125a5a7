"""A reason names the mistake that its author has made."""

import pytest

from support import BUGGY, FIXED, TEST_FILE, TESTS


def script(line):
    return {"files": {"tests/test.sh": f"{line}\n"}}


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (script("pytest tests/test_stat.py"), "can't find tests/test_stat.py. Check the names in"),
        (script(f"pytest {TEST_FILE}::test_mew"), "test_mew. Check the names in tests/test.sh"),
        (script(f"pytest --cov=stats {TEST_FILE}"), "no option --cov. Add its plugin"),
        ({"more": "def test_it(mocker): ..."}, "no fixture `mocker`. Add its plugin"),
        ({"solution": {"stats.py": f"import six\n{FIXED}"}}, "can't import `six`. Add that"),
        (
            {
                "base": {"stats.py": None, "src/stats.py": BUGGY},
                "solution": {"src/stats.py": FIXED},
            },
            "can't import `stats`",
        ),
        (
            {"tests": {TEST_FILE: TESTS + "pytestmark = pytest.mark.skip('needs a locale')\n"}},
            f"2 tests counted for nothing, such as {TEST_FILE}::test_old, which is skipped on the "
            "base (Skipped: needs a locale).",
        ),
    ],
)
def test_the_first_reason_has_the_remedy(make_task, verify, options, advice):
    result = verify(make_task(**options), repeat=1)
    assert result.verdict == "invalid"
    assert advice in result.reasons[0].message


def test_a_failure_has_no_colour_codes(make_task, verify):
    task = make_task(
        "def test_words(): assert 'a b' == 'a c'",
        base={"pytest.ini": "[pytest]\naddopts = --color=yes\n"},
    )
    failure = verify(task, repeat=1).failures[f"{TEST_FILE}::test_words"]["fixed"]
    assert ("+ a b" in failure, "\x1b" in failure) == (True, False)
