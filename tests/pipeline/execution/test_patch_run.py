"""The short time limit on the base."""

import pytest

from support import OLD, TEST_FILE, codes
from swe_tasks.pipeline.execution import patch_run

OLD_TEST = (
    "import time, stats\nFIXED = 'if not' in open(stats.__file__).read()\ndef test_old(): ...\n"
)


@pytest.fixture(autouse=True)
def short_limit_of_one_second(monkeypatch):
    monkeypatch.setattr(patch_run, "_MIN_SHORT_TIMEOUT", 1)
    monkeypatch.setattr(patch_run, "_SHORT_TIMEOUT_MARGIN", 1)  # a busy machine must not raise it


def test_only_the_first_endless_loop_gets_the_whole_timeout(make_task, verify):
    loops = "".join(f"def test_{name}():\n    while not FIXED: pass\n" for name in "ab")
    result = verify(make_task(tests={TEST_FILE: OLD_TEST + loops}, toml="[tests]\ntimeout = 3"))
    assert (result.verdict, result.pass_to_pass) == ("valid", [OLD])
    assert [result.failures[test]["base"].splitlines()[-1] for test in result.fail_to_pass] == [
        "Stopped after 3 s, the task's timeout.",
        "Stopped after 1 s, the limit once a test has hung.",
    ]


def test_a_test_that_is_only_slower_on_the_base_passes_there(make_task, verify):
    slower = "def test_slower():\n    time.sleep(0 if FIXED else 1.6)\n"
    result = verify(make_task(tests={TEST_FILE: OLD_TEST + slower}))
    assert (result.verdict, *codes(result.reasons)) == ("invalid", "no-fail-to-pass")
    assert result.tests[f"{TEST_FILE}::test_slower"].base == ["passed", "passed"]
