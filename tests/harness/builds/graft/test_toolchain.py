"""Compiling in parts, and whose fault a failed compile is: the source's, or the machine's."""

import pytest

from swe_tasks.harness.builds.graft import toolchain
from swe_tasks.harness.builds.graft.generated_units import divided
from swe_tasks.harness.contract.files import File
from swe_tasks.harness.contract.job import GraftConfig
from swe_tasks.harness.contract.report import JobFailedError
from swe_tasks.harness.system.store import Store

ENDLESS = "#if __INCLUDE_LEVEL__ < 60\n#include __FILE__\n#include __FILE__\n#endif\n"


@pytest.fixture
def tools(tmp_path):
    project = GraftConfig("", "", "", [], [], {}, [], [], "")
    return toolchain.Toolchain(project, tmp_path, Store(tmp_path / "store"))


@pytest.fixture
def build(tools):
    return lambda source: tools.compile("unit.cc", {"unit.cc": File.of(source)}, None)


@pytest.mark.slow
def test_a_compile_that_never_ends_is_the_sources_fault(build, monkeypatch):
    monkeypatch.setattr(toolchain, "COMPILE_CPU_SECONDS", 1)
    with pytest.raises(JobFailedError, match="CPU time limit exceeded"):
        build(ENDLESS)


@pytest.mark.slow
def test_a_compile_that_gets_too_little_time_is_the_machines_fault(build, monkeypatch):
    monkeypatch.setattr(toolchain, "COMPILE_SECONDS", 1)
    with pytest.raises(OSError, match="fewer --jobs"):
        build(ENDLESS)


@pytest.mark.parametrize(
    "source",
    [
        'static_assert(false, "out of memory");\n',
        "#error fatal error: No space left on device\n",
        'int f() { return oops("Killed signal"); }\n',
    ],
)
def test_a_source_that_speaks_of_the_machine_is_still_at_fault(build, source):
    with pytest.raises(JobFailedError, match=r"unit\.cc:1:\d+: error"):
        build(source)


def compile_in_parts(tools, body, count):
    lines = [f"template void Fill<{dtype}>({dtype});\n" for dtype in ("int", "long", "float")]
    inputs = {
        "fill.h": File.of(f"template <typename T> void Fill(T x) {{ {body} }}\n"),
        "unit.cc": File.of("".join(['#include "fill.h"\n', *lines])),
    }
    parts = divided(inputs["unit.cc"], count)
    return tools.compile("unit.cc", inputs, tools.precompile(), parts)


@pytest.mark.parametrize("count", [1, 2, 8])
def test_a_unit_defines_the_same_in_any_number_of_parts(tools, count):
    functions = toolchain.symbols(compile_in_parts(tools, "", count))
    assert set(functions) == {f"_Z4FillI{dtype}EvT_" for dtype in "ilf"}


def test_an_error_in_one_dtype_fails_the_whole_unit(tools):
    with pytest.raises(JobFailedError, match=r"fill\.h:1:\d+: error: .*float"):
        compile_in_parts(tools, "x % 2;", 2)
