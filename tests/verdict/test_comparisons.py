import pytest

from swe_tasks.verdict.comparisons import compare_models, sign_test
from swe_tasks.verdict.grades import Grade

STATUSES = {"+": "resolved", "-": "unresolved", "!": "error"}


def grades(model, *tasks):
    return [
        Grade(id=str(id), model=model, status=STATUSES[sign])
        for id, signs in enumerate(tasks)
        for sign in signs
    ]


@pytest.mark.parametrize(
    ("wins", "losses", "chance"), [(0, 0, 1), (3, 3, 1), (6, 0, 2 / 64), (1, 9, 22 / 1024)]
)
def test_the_sign_test(wins, losses, chance):
    assert sign_test(wins, losses) == chance


def test_only_tasks_that_count_for_both_are_compared():
    weak = grades("weak", "+", "-", "!", "+--", "", "+")
    strong = grades("strong", "+", "+", "+", "++----", "+", "+-")
    [found] = compare_models(weak + strong, dict.fromkeys(["weak", "strong"], "012345"))
    assert (found.first, found.tasks, found.first_better, found.second_better) == (
        "strong",
        5,
        2,
        1,
    )
    assert (found.difference, found.conclusion) == (0.3, "may be chance (p = 1)")
