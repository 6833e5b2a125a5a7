from support import BUGGY, FIXED, codes, diff

GAP = "\n" * 8
BASE = {"stats.py": f"import os\n{GAP}{BUGGY}{GAP}LIMIT = 1\n{GAP}# A comment.\n"}


def test_hunks_that_cannot_matter_are_told_from_gaps(make_task, verify):
    fixed = f"{GAP}{FIXED}{GAP}LIMIT = 2\n{GAP}# Another comment.\n"
    options = {"base": BASE, "solution": {"stats.py": fixed, "mean.cu": "// also here\n"}}
    result = verify(make_task(**options), strength=True)
    assert (result.verdict, codes(result.warnings)) == ("valid", {"untested-hunk"})
    assert [check.holds for check in result.checks] == [True, True, True, False, True]
    declared = '[[strength.unobservable]]\nfile = "stats.py"\ncontains = "LIMIT"\nreason = "speed"'
    assert not verify(make_task(toml=declared, **options), strength=True).warnings


def test_wrong_fixes_must_fail_and_right_ones_pass(make_task, verify):
    def patch(text):
        return diff({"stats.py": BUGGY}, {"stats.py": text})

    good, bad = patch(FIXED + "# also\n"), patch(FIXED.replace("return 0", "return 1"))
    files = {"solution/wrong/a.patch": bad, "solution/right/b.patch": good}
    assert verify(make_task(files=files), strength=True).verdict == "valid"
    files = {"solution/wrong/a.patch": good, "solution/right/b.patch": bad}
    result = verify(make_task(files=files), strength=True)
    assert result.verdict == "invalid"
    assert codes(result.reasons) == {"wrong-fix-accepted", "right-fix-rejected"}
