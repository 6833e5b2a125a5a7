"""Edits to a wheel's kernel headers, in the checkout of a task that holds no C++ source."""

import subprocess

import pytest

from support import ROOT, cli

pytestmark = pytest.mark.paddle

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


def test_nothing_points_at_the_bug(checkout, run_edited):
    assert not list(checkout.rglob("*.cc"))
    done = run_edited(f"{IMPL}/frame_kernel_impl.h", "#pragma once", "#pragma once", "print(1)")
    assert (done.stdout, done.stderr) == ("1\n", "")


def test_an_edit_to_another_operators_header_takes_effect_for_each_dtype(run_edited):
    code = INCREMENT.format(["float32", "float64", "int32", "int64"])
    done = run_edited(f"{IMPL}/increment_kernel_impl.h", "<T>(value)", "<T>(value + 5)", code)
    assert done.stdout == "[7.0, 7.0, 7, 7]\n", done.stderr


def test_a_changed_signature_fails_and_never_falls_back_on_the_wheel(run_edited):
    code = INCREMENT.format(["float32"])
    done = run_edited(f"{IMPL}/increment_kernel_impl.h", "float value", "double value", code)
    assert (done.stdout, done.returncode) == ("", 125)
    assert "IncrementKernel" in done.stderr


def test_a_header_that_needs_upstreams_sources_is_named_and_fails_no_build(run_edited):
    header = f"{IMPL}/amp_kernel_impl.h"
    done = run_edited(header, "#pragma once", "#pragma once\n// A note.", "import paddle")
    assert done.returncode == 0, done.stderr
    assert f"{header} can't be built here" in done.stderr


def test_a_kernel_is_told_from_another_of_its_name(run_edited):
    """The wheel has a second `SoftmaxKernel`, with as many parameters."""
    code = "import paddle; paddle.nn.functional.softmax(paddle.ones([2]))"
    edit = 'std::puts("edited");\n  const int rank'
    done = run_edited(f"{IMPL}/softmax_kernel_impl.h", "const int rank", edit, code)
    assert done.stdout == "edited\n", done.stderr
