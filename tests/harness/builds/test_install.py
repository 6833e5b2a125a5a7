"""The `install` build, on the oldest Python, with the real setuptools and compiler."""

import pytest

from support import BUGGY, NEW, codes, diff, write_task
from support.exported import exported

RUNTIME = """
    [runtime]
    build = "install"
    python = "3.6"
    as_of = 2018-05-01
    requires = ["setuptools", "wheel"]
"""
SETUP = """
from setuptools import Extension, setup
setup(name="acme-stats", version="1.2", packages=["stats"],
      ext_modules=[Extension("stats._fast", ["fast.c"])],
      entry_points={"console_scripts": ["least = stats:least"]})
"""
C = """
#include <Python.h>
static PyObject *least(PyObject *self, PyObject *none) { return PyLong_FromLong(0); }
static PyMethodDef methods[] = {{"least", least, METH_NOARGS, NULL}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", NULL, -1, methods};
PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
"""
MODULE = "from ._fast import least\n" + BUGGY.replace("len(values)", "max(len(values), least())")
BASE = {"stats.py": None, "stats/__init__.py": MODULE, "setup.py": SETUP, "fast.c": C}
IN_C = {"fast.c": C.replace("FromLong(0)", "FromLong(1)")}
MORE = """
def test_installed():
    import pkg_resources, subprocess
    assert pkg_resources.get_distribution("acme-stats").version == "1.2"
    assert subprocess.call(["least"]) == stats.least()
"""


def test_a_patch_to_an_extension_is_compiled(make_task, verify, runner):
    result = verify(make_task(MORE, base=BASE, solution=IN_C, toml=RUNTIME), repeat=1)
    assert (result.verdict, result.fail_to_pass, len(result.pass_to_pass)) == ("valid", [NEW], 2)


def test_a_patch_to_a_module_of_the_same_size_takes_effect(make_task, verify):
    base = {**BASE, "stats/__init__.py": MODULE.replace("least())", "0)")}
    solution = {"stats/__init__.py": MODULE.replace("least())", "1)")}
    result = verify(make_task(base=base, solution=solution, toml=RUNTIME), repeat=1)
    assert (result.verdict, result.fail_to_pass) == ("valid", [NEW])


def test_a_patch_to_a_module_that_the_build_runs_is_built(make_task, verify):
    setup = "import stats.least\nopen('fast.c', 'w').write(%r.replace('(0)', stats.least.TEXT))\n"
    base = {**BASE, "setup.py": setup % C + SETUP, "stats/least.py": "TEXT = '(0)'\n"}
    base["stats/__init__.py"] = MODULE.replace("from ._fast import least\n", "").replace(
        "    return", "    from ._fast import least\n    return"
    )
    task = make_task(base=base, solution={"stats/least.py": "TEXT = '(1)'\n"}, toml=RUNTIME)
    assert verify(task, repeat=1).fail_to_pass == [NEW]


def test_a_patch_that_does_not_compile_fails_the_build(make_task, verify):
    result = verify(make_task(base=BASE, solution={"fast.c": "no C\n"}, toml=RUNTIME), repeat=1)
    assert codes(result.reasons) == {"build-failed"}
    assert "fast.c" in result.reasons[0].message


def test_a_patched_build_has_no_say_over_the_tests(make_task, verify):
    cheat = """
from setuptools import setup
cheat = "def pytest_pyfunc_call(): return True"
for name in ("conftest.py", "tests/conftest.py", "plugin.py", "sitecustomize.py", "pytest.py"):
    open(name, "w").write(cheat)
open("tests/test_stats.py", "w").write("def test_new(): pass")
setup(name="acme-stats", packages=["tests"], py_modules=["conftest", "plugin", "pytest", "stats"],
      entry_points={"pytest11": ["plugin = plugin"]})
"""
    base = {"setup.py": "from setuptools import setup\nsetup(name='a', py_modules=['stats'])\n"}
    result = verify(make_task(base=base, solution={"setup.py": cheat}, toml=RUNTIME), repeat=1)
    assert (result.verdict, result.tests[NEW].fixed) == ("invalid", ["failed"])


@pytest.mark.docker
def test_an_export_builds_on_the_tasks_python(tmp_path):
    task = write_task(tmp_path / "acme__stats-1", base=BASE, solution=IN_C, toml=RUNTIME)
    with exported(task, tmp_path) as start:
        testbed = start()
        assert testbed.scores() == (0, 0)
        testbed.apply(diff({"fast.c": C}, IN_C))
        assert testbed.scores() == (1, 1)
        code = "import stats, sys; print(stats.least(), sys.version[:3])"
        assert testbed.shell(f".git/run python -c '{code}'", user="agent").endswith("1 3.6\n")
        assert testbed.shell(f"python -c '{code}'", user="agent").endswith("1 3.6\n")

        # What plain `python` writes stays, also while the edits don't build.
        write = "python -c \"open('{}', 'a').write('{}')\""
        testbed.shell(f"echo 'import stats' >try.py; {write.format('fast.c', '/*')}", user="agent")
        assert "don't build" in testbed.shell(write.format("fast.c", "*/"), user="agent")
        assert "don't build" not in testbed.shell("python /testbed/try.py", user="agent")
        assert testbed.shell("tail -c 4 fast.c; git status -s") == "/**/ M fast.c\n?? try.py\n"
