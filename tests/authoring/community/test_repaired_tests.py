"""Which test files a solution may change, as the task is to repair them."""

import pytest

from support import diff
from swe_tasks.authoring.community.repaired_tests import find_repaired_tests
from swe_tasks.task.patch import parse_patch

BROKEN = "test/test_mean.py"
CHECK = "test/test_repair.py"


def repaired(solution=(BROKEN,), tests=(CHECK,), script=f"pytest {CHECK}", instruction=None):
    def patch(paths):
        return parse_patch(diff({}, dict.fromkeys(paths, "pass\n")), "patch")

    instruction = instruction or f"Repair {' and '.join(solution)}."
    return find_repaired_tests(patch(solution), patch(tests), script, instruction)


@pytest.mark.parametrize("instruction", [f"Repair `{BROKEN}`.", f"修复{BROKEN}的问题"])
def test_a_test_that_the_instruction_names(instruction):
    assert repaired(instruction=instruction) == [BROKEN]


STAYS_PROTECTED = {
    "not named": {"instruction": "Repair the mean."},
    "another is named": {"instruction": f"Repair old/{BROKEN}."},
    "one of two is named": {"solution": [BROKEN, "test/test_sum.py"], "instruction": BROKEN},
    "beside source": {"solution": [BROKEN, "stats.py"]},
    "a helper": {"solution": ["test/op_test_utils.py"]},
    "a plugin": {"solution": ["test/conftest.py"]},
    "in the test patch": {"tests": [CHECK, BROKEN]},
    "run by the script": {"script": "cd test\npytest test_mean.py::test_it"},
}


@pytest.mark.parametrize("case", STAYS_PROTECTED)
def test_any_other_test_stays_protected(case):
    assert repaired(**STAYS_PROTECTED[case]) == []
