import pytest

from swe_tasks.authoring.community.recount import recount

HUNK = b"--- a/x\n+++ b/x\n@@ -1,%d +1,%d @@\n a\n-b\n+c\n"
NEXT = b"diff --git a/y b/y\n" + HUNK % (2, 2)


@pytest.mark.parametrize(
    "ending", [b"", b"\n\n", b"-- \n2.39.5\n", b"-- \nGitLab\n", b"-- \n\n", HUNK % (2, 2), NEXT]
)
def test_what_follows_a_hunk_is_not_counted(ending):
    assert recount(HUNK % (5, 7) + ending) == HUNK % (2, 2) + ending
