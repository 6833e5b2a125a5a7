import pytest

from support import MANIFEST, raise_a_bug
from swe_tasks.errors import TaskError
from swe_tasks.task.manifest import parse_manifest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            MANIFEST + "[tests]\ntimout = 1",
            "unknown key `tests.timout`. Did you mean `tests.timeout`",
        ),
        (MANIFEST + "timeout = 1", "Did you mean `tests.timeout`"),
        (MANIFEST + "[runtime]\nWheel = 'a==1'", "Did you mean `runtime.wheel`"),
        (MANIFEST + "[source]\nzzz = 1", "use one of: pr, base_commit"),
        (MANIFEST + "[runtime]\nbuild = 'overlay'", "needs a `wheel`"),
        (MANIFEST + "[runtime]\nbuild = 'command'", "go together"),
        (MANIFEST + "[runtime]\nrequires = ['--index-url=x']", "not a pip requirement"),
        (MANIFEST + "[snapshot]\nwheel = 'six'", "must name one release"),
        (MANIFEST + "[snapshot]\ngit = 'x'\ncommit = 'abc'", "full hash"),
        (MANIFEST + "[tests]\ntimeout = 0", "`tests.timeout`: .*greater than 0"),
        (MANIFEST + "title", "not valid TOML.*line 4"),
        (MANIFEST.replace("= 1", "= 2"), "Upgrade swe-tasks"),
        ("schema_version = 1", "`repo` is missing"),
        (MANIFEST + "x = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        (MANIFEST + "x." * 2000 + "x = 1", "nested too deeply"),
        (MANIFEST + "".join(f"key{n} = 1\n" for n in range(5000)), "and 4980 more faults"),
        (MANIFEST + f"[runtime]\nrequires = ['a; {'(' * 5000}']", "not a pip requirement"),
        (MANIFEST + "[source]\npr = " + "9" * 5000, "too large"),
        (MANIFEST.replace("= 1", "= 0x" + "f" * 5000), "`schema_version` is too large"),
        (MANIFEST + '[runtime]\ncommand = "a\\u0000"', "`runtime.command` holds a NUL"),
        (MANIFEST + '[runtime]\nimport_paths = ["\\u0000"]', "`runtime.import_paths` holds a NUL"),
        (MANIFEST + f"[runtime]\ncommand = '{'a' * 200_000}'", "`runtime.command` is past the"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_named_with_its_remedy(text, message):
    with pytest.raises(TaskError, match=message):
        parse_manifest(text + "\n")


def test_choices_may_have_any_letter_case():
    manifest = parse_manifest(MANIFEST + 'device = "CUDA"\n[runtime]\nbuild = "Plain"\n')
    assert (manifest.device, manifest.runtime.build) == ("cuda", "plain")


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "[[{}]]", "a = {{ {} = 1 }}"])
@pytest.mark.parametrize("part", ["x.", '"=" . ', "'#'.", r'"\"".'])
def test_a_long_dotted_key_never_reaches_the_parser(monkeypatch, form, part):
    monkeypatch.setattr("tomllib.loads", raise_a_bug)
    strings = 'b = """\'"""""\nc = \'\'\'"\\\'\'\'  # """\n'
    with pytest.raises(TaskError, match="nested too deeply"):
        parse_manifest(MANIFEST + strings + form.format(part * 20_000 + "x"))


@pytest.mark.parametrize("form", ['"\\"{}"', "'{}'", '"""\n""{}"""', "'''\n'{}'''", '"a" # {}'])
def test_strings_and_comments_may_hold_any_number_of_dots(form):
    command = form.format("x." * 100)
    manifest = parse_manifest(f'{MANIFEST}[runtime]\nbuild = "command"\ncommand = {command}\n')
    assert manifest.runtime.command
