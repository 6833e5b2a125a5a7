"""The `command` and `overlay` builds."""

import os
import subprocess

import pytest

from support import NEW, codes, write_files

C_BASE = {
    "Makefile": b"libclamp.so: clamp.c\n\tcc -shared -fPIC -o $@ $<\n\techo built >> builds\n",
    "clamp.c": "int clamp(int x, int low, int high) {\n  return x > high ? high : x;\n}\n",
}
C_FIXED = C_BASE["clamp.c"].replace("return ", "return x < low ? low : ")
C_TESTS = {
    "tests/test_clamp.py": """
        import ctypes
        clamp = ctypes.CDLL("./libclamp.so").clamp
        def test_high(): assert clamp(9, 0, 5) == 5
        def test_low(): assert clamp(-9, 0, 5) == 0
        def test_built_once():
            assert open("builds").read() == "built\\n"
            open("builds", "a").write("by a test")
    """
}
MAKE = '[runtime]\nbuild = "command"\ncommand = "make"\n'


def c_task(make_task, fixed=C_FIXED, **base):
    return make_task(base=C_BASE | base, tests=C_TESTS, solution={"clamp.c": fixed}, toml=MAKE)


def old_library(folder, source):
    write_files(folder, {"old.c": source})
    subprocess.run(["cc", "-shared", "-fPIC", "old.c", "-o", "old.so"], cwd=folder, check=True)
    return {"libclamp.so": (folder / "old.so").read_bytes()}


def test_a_c_project_is_built_in_each_phase(make_task, verify, runner):
    result = verify(c_task(make_task))
    assert (result.verdict, result.build, result.not_exercised) == ("valid", "command", [])
    assert result.fail_to_pass == ["tests/test_clamp.py::test_low"]


def test_an_old_build_output_is_rebuilt(make_task, verify, runner, tmp_path):
    task = c_task(make_task, **old_library(tmp_path, C_FIXED))
    os.utime(task / "base/libclamp.so", (2**31, 2**31))
    assert verify(task).fail_to_pass == ["tests/test_clamp.py::test_low"]


def test_a_failed_build_gives_no_verdict_from_an_old_output(make_task, verify, runner, tmp_path):
    result = verify(c_task(make_task, "int clamp(\n", **old_library(tmp_path, C_FIXED)))
    assert (result.verdict, codes(result.reasons), result.tests) == (
        "invalid",
        {"build-failed"},
        {},
    )
    assert "clamp.c:" in result.reasons[0].message


def test_an_old_output_among_the_tests_is_rebuilt(make_task, verify, tmp_path):
    moved = {"Makefile": C_BASE["Makefile"].replace(b"lib", b"tests/lib")}
    moved["tests/libclamp.so"] = old_library(tmp_path, C_BASE["clamp.c"])["libclamp.so"]
    tests = {name: text.replace("./", "tests/") for name, text in C_TESTS.items()}
    task = make_task(base=C_BASE | moved, tests=tests, solution={"clamp.c": C_FIXED}, toml=MAKE)
    assert verify(task, repeat=1).fail_to_pass == ["tests/test_clamp.py::test_low"]


def test_old_bytecode_is_never_run(make_task, verify):
    import py_compile

    task = make_task()
    py_compile.compile(
        task / "base/stats.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH
    )
    assert verify(task).fail_to_pass == [NEW]


def test_a_file_that_no_build_runs_makes_a_failure_inconclusive(make_task, verify):
    result = verify(make_task(solution={"mean.cu": "// the fix\n"}))
    assert (result.verdict, result.not_exercised) == ("inconclusive", ["mean.cu"])


IDNA_TESTS = {
    "tests/test_idna.py": """
        import subprocess, sys
        import idna
        def test_old(): assert idna.encode("a.b") == b"a.b"
        def test_new(): assert idna.extra.ANSWER == 42
        def test_subprocess():
            subprocess.check_call([sys.executable, "-Ic", "import idna; idna.extra"], env={})
    """
}


def test_an_overlay_reaches_tests_and_their_subprocesses(make_task, verify, runner):
    patch = (
        b"--- /dev/null\n+++ b/idna/extra.py\n@@ -0,0 +1 @@\n+ANSWER = 42\n"
        b"--- a/idna/package_data.py\n+++ b/idna/package_data.py\n@@ -1 +1,2 @@\n"
        b' __version__ = "3.10"\n+from . import extra\n'
    )
    toml = '[snapshot]\nwheel = "idna==3.10"\n[runtime]\nbuild = "overlay"\n'
    result = verify(make_task(tests=IDNA_TESTS, solution=patch, toml=toml))
    assert (result.verdict, result.fidelity, len(result.fail_to_pass)) == ("valid", "exact", 2)


@pytest.mark.parametrize(
    ("wheel", "package", "check"),
    [
        ("sqlparse==0.5.1", "sqlparse", "'fixed' in subprocess.getoutput('sqlformat --version')"),
        (
            "sqlparse==0.5.1",
            "sqlparse",
            "'fixed' in subprocess.getoutput('python \"$(command -v sqlformat)\" --version')",
        ),
        ("pytest-mock==3.14.0", "pytest_mock", "__import__('pytest_mock').ANSWER"),
        ("pygments==2.18.0", "pygments", "__import__('pygments').ANSWER"),
    ],
    ids=[
        "a console script",
        "one given to Python",
        "a plugin of pytest",
        "a module that pytest has imported",
    ],
)
def test_an_overlay_from_src_reaches(make_task, verify, wheel, package, check):
    file = f"src/{package}/__init__.py"
    test = f"import subprocess\ndef test_old(): pass\ndef test_new(): assert {check}\n"
    task = make_task(
        base={file: "__version__ = '0'\n"},
        tests={"tests/test_it.py": test},
        solution={file: "__version__ = ANSWER = 'fixed'\n"},
        toml=f'[snapshot]\nwheel = "{wheel}"\n[runtime]\nbuild = "overlay"\n',
    )
    assert verify(task, repeat=1).fail_to_pass == ["tests/test_it.py::test_new"]


def test_a_commits_file_on_a_nearby_wheel_is_approximate(make_task, verify):
    version = '__version__ = "3.9"\n'
    options = {
        "base": {"idna/package_data.py": version},
        "tests": IDNA_TESTS,
        "toml": '[runtime]\nbuild = "overlay"\nwheel = "idna==3.10"\n',
    }
    fix = {"idna/package_data.py": version + "from . import extra\n"}
    result = verify(make_task(solution=fix | {"idna/extra.py": "ANSWER = 42\n"}, **options))
    assert (result.verdict, result.fidelity) == ("valid", "approximate")
    assert codes(result.warnings) == {"not-merged"}
    result = verify(make_task(solution=fix | {"idna/extra.py": "ANSWER = 0\n"}, **options))
    assert (result.verdict, codes(result.reasons)) == ("inconclusive", {"still-failing"})


KEPT = "import idna\ndef test_kept(): assert idna\n"


@pytest.mark.parametrize(
    ("before", "source", "verdict"),
    [
        (None, "idna/core.c", "inconclusive"),
        ("import idna\n", "idna/core.c", "inconclusive"),
        (KEPT.replace("assert idna", "assert True"), "idna/core.c", "inconclusive"),
        (KEPT, "idna/core.c", "valid"),
        (None, "idna/core.cu", "valid"),
    ],
)
def test_a_new_p2p_test_may_owe_its_pass_to_the_wheels_fix(
    make_task, verify, before, source, verdict
):
    task = make_task(
        base={"idna/package_data.py": "__version__ = None\n", "test_idna.py": before},
        tests={"test_idna.py": f"{KEPT}def test_new(): assert idna.__version__\n"},
        solution={"idna/package_data.py": '__version__ = "3.10"\n', source: "// fix\n"},
        toml='[runtime]\nbuild = "overlay"\nwheel = "idna==3.10"\n',
    )
    assert verify(task, repeat=1).verdict == verdict


def test_a_wheel_that_holds_the_fix_is_noticed(make_task, verify):
    test = "import idna\ndef test_new(): assert idna.__version__\ndef test_old(): assert idna\n"
    task = make_task(
        base={"idna/package_data.py": "__version__ = None\n"},
        tests={"tests/test_idna.py": test},
        solution={"idna/package_data.py": '__version__ = "3.10"\n'},
        toml='[snapshot]\nwheel = "idna==3.10"\n[runtime]\nbuild = "overlay"\n',
    )
    result = verify(task)
    assert (result.verdict, result.fidelity) == ("valid", "reconstructed")
    assert codes(result.warnings) == {"rewound"}
    assert codes(verify(task, controls=True).reasons) == {"control-failed"}
