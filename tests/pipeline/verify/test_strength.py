from support import BUGGY, FIXED, cli, codes, diff

GAP = "\n" * 8
BASE = {"stats.py": f"import os\n{GAP}{BUGGY}{GAP}LIMIT = 1\n{GAP}# A comment.\n"}


def test_hunks_that_cannot_matter_are_told_from_gaps(make_task, verify):
    fixed = f"{GAP}{FIXED}{GAP}LIMIT = 2\n{GAP}# Another comment.\n"
    options = {"base": BASE, "solution": {"stats.py": fixed, "mean.cu": "// also here\n"}}
    result = verify(make_task(**options), strength=True)
    assert (result.verdict, codes(result.warnings)) == ("valid", {"untested-hunk"})
    assert [check.holds for check in result.checks] == [True, True, True, False, True]
    declared = '[[strength.unobservable]]\nfile = "stats.py"\ncontains = "LIMIT"\nreason = "speed"'
    result = verify(make_task(toml=declared, **options), strength=True)
    assert not result.warnings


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


def test_a_mutant_that_survives_is_reported_until_it_is_declared(make_task, verify):
    fixed = BUGGY.replace("    return", "    if len(values) == 0:\n        return 0\n    return")
    task = make_task(solution={"stats.py": fixed})
    result = verify(task, strength=True)
    mutants = {check.name.split("`")[1]: check.holds for check in result.mutants}
    assert mutants == {"if len(values) <= 1:": False, "return 1": True}
    assert (result.verdict, result.warnings) == ("valid", [])
    assert [check.kind for check in result.checks] == ["hunk"]
    printed = cli("verify", task, "--strength", "--runner", "local").stdout
    assert printed.count("surviving mutant: ") == 1
    assert "with `if len(values) <= 1:`: the tests accept this change" in printed

    declared = '[[strength.equivalent]]\nfile = "stats.py"\nline = "if len(values) <= 1:"\n'
    task = make_task(solution={"stats.py": fixed}, toml=f'{declared}reason = "none"')
    assert [check.holds for check in verify(task, strength=True).mutants] == [True, True]
