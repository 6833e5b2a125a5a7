import pytest

from support import diff
from swe_tasks.task.apply import apply_patch
from swe_tasks.task.patch import parse_patch
from swe_tasks.task.snapshot import Snapshot
from swe_tasks.verdict.mutants import MAX_MUTANTS, choose_mutants


def mutants_of(path, text, before=None):
    patch = parse_patch(diff({path: before} if before else {}, {path: text}), "code.patch")
    return choose_mutants(patch, {path: text.encode()})


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", "x = a and not b\n", ["x = a or not b"]),
        ("a.py", "x = n == 0\n", ["x = n <= 1"]),
        ("a.py", "x = n == 0.5\n", ["x = n != 0.5"]),
        (
            "a.py",
            "x = float32(y[-1], True)\n",
            ["x = float32(y[-2], True)", "x = float32(y[-1], False)"],
        ),
        ("a.py", 'x = "a and 1"  # b or 2\n', []),
        ("a.py", 'def f():\n    """Give\n    1 or 2.\n    """\n', []),
        (
            "a.h",
            "std::vector<int> v; // 1\nif (a < b && c) {}\n",
            ["if (a <= b && c) {}", "if (a < b || c) {}"],
        ),
        ("notes.txt", "1 and 2\n", []),
    ],
)
def test_only_code_is_changed(path, text, expected):
    assert [mutant.text for mutant in mutants_of(path, text)] == expected


def test_a_line_that_is_only_indented_is_left_alone():
    assert not mutants_of("a.py", "if a:\n    x = 1\n", before="x = 1\n")


def test_the_mutants_of_a_long_fix_are_spread_over_it_and_differ_in_one_line():
    lines = [f"x{number} = {number}\n" for number in range(40)]
    mutants = mutants_of("a.py", "".join(lines))
    assert [mutant.text for mutant in mutants] == ["x0 = 1", "x10 = 11", "x20 = 21", "x30 = 31"]
    assert len(mutants) == MAX_MUTANTS
    lines[10] = "x10 = 11\n"
    assert apply_patch(mutants[1].patch, Snapshot(None, {}))["a.py"].data.decode() == "".join(lines)
