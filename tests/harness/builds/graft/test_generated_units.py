"""Edits to a wheel's kernel headers, in the checkout of a task that holds no C++ source."""

import subprocess

import pytest

from support import ROOT, cli
from swe_tasks.harness.builds.graft.generated_units import _count_parameters

IMPL = "paddle/phi/kernels/impl"
INCREMENT = "import paddle; print([paddle.increment(paddle.ones([1], t)).item() for t in {}])"


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated") / "checkout"
    done = cli("checkout", ROOT / "tasks/PaddlePaddle__Paddle-frame", folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def run_edited(checkout):
    """Replace a text in one header, run Python code on that, and undo the edit."""

    def run(header, old, new, code):
        file = checkout / header
        text = file.read_text()
        assert old in text
        file.write_text(text.replace(old, new))
        try:
            command = [checkout / ".git/run", "python", "-c", code]
            return subprocess.run(command, cwd=checkout, capture_output=True, text=True)
        finally:
            file.write_text(text)

    return run


@pytest.mark.paddle
def test_nothing_points_at_the_bug(checkout, run_edited):
    assert not list(checkout.rglob("*.cc"))
    done = run_edited(f"{IMPL}/frame_kernel_impl.h", "#pragma once", "#pragma once", "print(1)")
    assert (done.stdout, done.stderr) == ("1\n", "")


@pytest.mark.paddle
def test_an_edit_to_another_operators_header_takes_effect_for_each_dtype(run_edited):
    code = INCREMENT.format(["float32", "float64", "int32", "int64"])
    done = run_edited(f"{IMPL}/increment_kernel_impl.h", "<T>(value)", "<T>(value + 5)", code)
    assert done.stdout == "[7.0, 7.0, 7, 7]\n", done.stderr


@pytest.mark.paddle
def test_a_changed_signature_fails_and_never_falls_back_on_the_wheel(run_edited):
    code = INCREMENT.format(["float32"])
    done = run_edited(f"{IMPL}/increment_kernel_impl.h", "float value", "double value", code)
    assert (done.stdout, done.returncode) == ("", 125)
    assert "IncrementKernel" in done.stderr


@pytest.mark.paddle
def test_a_header_that_needs_upstreams_sources_is_named_and_fails_no_build(run_edited):
    header = f"{IMPL}/amp_kernel_impl.h"
    done = run_edited(header, "#pragma once", "#pragma once\n// A note.", "import paddle")
    assert done.returncode == 0, done.stderr
    assert f"{header} can't be built here" in done.stderr


@pytest.mark.parametrize(
    ("parameters", "count"),
    [
        ("const Context& ctx", 1),
        ("void (*)(A const&, std::vector<int, std::allocator<int> > const&, B*)", 3),
        ("const Context& ctx,  // a, b\n int axis /* c, d */", 2),
    ],
)
def test_parameters_are_counted_as_the_compiler_counts_them(parameters, count):
    assert _count_parameters(parameters) == count
