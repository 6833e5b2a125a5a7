"""Run a Paddle operator in every mode, and hold ordinary input to what the base wheel gives.

A task's test patch adds a copy of this file beside its tests. To record what the base wheel gives,
run `python operator_routes.py TEST_FILE` on that wheel.
"""

import contextlib
import ctypes
import itertools
import json
import random
import runpy
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import paddle
import pytest

# In an "unknown" mode, each empty axis is declared as -1. If there is none, each first axis is.
MODES = ["dynamic", "static", "static-unknown", "to_static", "to_static-unknown"]
REFUSALS = (AssertionError, IndexError, RuntimeError, TypeError, ValueError)

_ORDINARY_MODES = ["dynamic", "static-unknown", "dynamic", "static", "dynamic", "dynamic"]
_TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "complex64": 1e-4}
_M_PERTURB = -6  # from glibc's malloc.h


@dataclass
class Constant:
    """An input that needs no gradient, though it may be of a floating dtype."""

    array: np.ndarray


def sample(shape, dtype="float32", seed=0, low=-3, high=3):
    """Seeded values from `low` up to, but without, `high`."""
    generator = np.random.default_rng(seed)
    values = generator.uniform(low, high, shape)
    kind = np.dtype(dtype).kind
    if kind == "c":
        values = values + 1j * generator.uniform(low, high, shape)
    elif kind == "b":
        values = values > (low + high) / 2
    elif kind in "iu":
        values = np.floor(values)
    return np.asarray(values).astype(dtype)


def run(mode, function, inputs, *, backward=True, unknown=None, loss=None):
    """Call `function` on the arrays `inputs` in `mode`. Return its outputs and their gradients.

    Both are lists of arrays. There is a gradient for each input, and it is None where there is
    none. It is that of the sum of all floating outputs, each passed through `loss` if given.
    `unknown` lists, for each input, the axes to declare as -1 in an "unknown" mode.
    """
    arrays = [item.array if isinstance(item, Constant) else item for item in inputs]
    trained = [backward and _is_floating(item) for item in inputs]
    shapes = [list(array.shape) for array in arrays]
    if mode.endswith("-unknown"):
        shapes = _with_unknown_axes(shapes, unknown)
    with _dirty_memory():
        if mode in ("static", "static-unknown"):
            return _run_program(function, arrays, trained, shapes, loss)
        if mode != "dynamic":
            function = _to_static(function, arrays, trained, shapes)
        return _run_eagerly(function, arrays, trained, loss)


def check(mode, function, inputs, expected, gradients=None, *, unknown=None):
    """Assert that `function` gives `expected`, which is an array or a list of them.

    `gradients` has an array for each input, or None for one that is not to be checked.
    """
    outputs, found = run(mode, function, inputs, backward=gradients is not None, unknown=unknown)
    expected = expected if isinstance(expected, list | tuple) else [expected]
    for output, wanted in zip(outputs, expected, strict=True):
        assert_same(output, wanted, "output")
    for index, wanted in enumerate(gradients or []):
        if wanted is not None:
            assert found[index] is not None, f"input {index} has no gradient"
            assert_same(found[index], wanted, f"gradient of input {index}")


def check_refused(mode, function, inputs, *, unknown=None):
    """Assert that the call raises an error, as it is built or as it runs."""
    with pytest.raises(REFUSALS):
        run(mode, function, inputs, backward=False, unknown=unknown)


def zeros_like(inputs):
    """The gradients of inputs that have no effect on the result."""
    return [np.zeros_like(item) if _is_floating(item) else None for item in inputs]


def assert_same(actual, expected, what="value"):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape, f"{what}: shape {actual.shape}, not {expected.shape}"
    assert actual.dtype == expected.dtype, f"{what}: dtype {actual.dtype}, not {expected.dtype}"
    tolerance = _tolerance(actual)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=what)


class OrdinaryCases:
    """Calls on ordinary input, drawn from all combinations of an operator's arguments."""

    def __init__(self, test_file):
        self.file = Path(test_file).with_suffix(".json")
        self._recorded = json.loads(self.file.read_text()) if self.file.exists() else {}
        self._cases = {}

    def add(self, make, count=24, **choices):
        """Add up to `count` calls. `make` takes one of each choice, and returns `run`'s
        function and inputs."""
        combinations = list(itertools.product(*choices.values()))
        generator = random.Random(0)
        combinations.sort(key=lambda _: generator.random())  # `shuffle` may vary with the Python
        for index, values in enumerate(combinations[:count]):
            mode = _ORDINARY_MODES[index % len(_ORDINARY_MODES)]
            name = "-".join([make.__name__, mode, *map(_spelled, values)])
            self._cases[name] = (mode, make, dict(zip(choices, values, strict=True)))

    @property
    def names(self):
        """The calls that the base wheel can make. A fix is free to accept the others."""
        return [name for name in self._cases if name in self._recorded]

    def assert_unchanged(self, name):
        found = self._run(name)
        for what, (shape, dtype, sums) in self._recorded[name].items():
            assert what in found, f"there is no {what}"
            array = found[what]
            assert (list(array.shape), array.dtype.name) == (shape, dtype), what
            margin = _tolerance(array) * (1 + np.abs(_real_numbers(array)).sum())
            np.testing.assert_allclose(_sums(array), sums, rtol=0, atol=margin, err_msg=what)

    def record(self):
        lines = []
        for name in self._cases:
            try:
                found = self._run(name)
            except REFUSALS as error:
                print(f"left out: {name}: {' '.join(str(error).split())[-150:]}")
                continue
            summary = {
                what: [array.shape, array.dtype.name, _sums(array)] for what, array in found.items()
            }
            lines.append(f"{json.dumps(name)}: {json.dumps(summary)}")
        self.file.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        print(f"{self.file}: {len(lines)} of {len(self._cases)} calls recorded")

    def _run(self, name):
        mode, make, choice = self._cases[name]
        function, inputs = make(**choice)
        # Through the sine, each element of an output has a gradient of its own.
        outputs, gradients = run(mode, function, inputs, loss=_sine)
        found = {f"output {index}": array for index, array in enumerate(outputs)}
        for index, array in enumerate(gradients):
            if array is not None:
                found[f"gradient {index}"] = array
        return found


def _is_floating(item):
    return not isinstance(item, Constant) and item.dtype.kind in "fc"


def _tolerance(array):
    return _TOLERANCES.get(array.dtype.name, 1e-6) if array.dtype.kind in "fc" else 1e-9


def _sine(tensor):
    return paddle.sin(tensor.astype("float32") if tensor.dtype == paddle.float16 else tensor)


def _spelled(value):
    if isinstance(value, list | tuple):
        return "x".join(map(_spelled, value)) or "()"
    return getattr(value, "__name__", str(value))


def _real_numbers(array):
    numbers = np.ascontiguousarray(array, "complex128").reshape(-1).view("float64")
    return np.nan_to_num(numbers, nan=11, posinf=13, neginf=-17)


def _sums(array):
    """Three weighted sums. A change to any element, or to their order, moves them."""
    numbers = _real_numbers(array)
    places = np.arange(1, numbers.size + 1)
    return [float(f"{numbers @ np.cos(step * places):.11g}") for step in (0.1, 1.0, 2.3)]


def _with_unknown_axes(shapes, unknown):
    if unknown is None:
        unknown = [[axis for axis, size in enumerate(shape) if size == 0] for shape in shapes]
        if not any(unknown):
            unknown = [[0] for _ in shapes]
    return [
        [-1 if axis in axes else size for axis, size in enumerate(shape)]
        for shape, axes in zip(shapes, unknown, strict=True)
    ]


@contextlib.contextmanager
def _dirty_memory():
    """Have new memory filled with a pattern, so that an unwritten result can't pass for zeros."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_PERTURB, 0xBF)
    try:
        yield
    finally:
        mallopt(_M_PERTURB, 0)


def _as_list(result):
    return list(result) if isinstance(result, list | tuple) else [result]


def _targets(outputs, loss):
    """What the backward pass starts from."""
    targets = []
    for output in outputs:
        is_floating = output.dtype.name.lower().startswith(("f", "bf", "complex"))
        if is_floating and not output.stop_gradient:
            targets.append(loss(output) if loss else output)
    return targets


def _run_eagerly(function, arrays, trained, loss):
    tensors = [paddle.to_tensor(array) for array in arrays]
    for tensor, is_trained in zip(tensors, trained, strict=True):
        tensor.stop_gradient = not is_trained
    outputs = _as_list(function(*tensors))
    values = [output.numpy() for output in outputs]
    targets = _targets(outputs, loss) if any(trained) else []
    if targets:
        paddle.autograd.backward(targets)
    return values, [None if tensor.grad is None else tensor.grad.numpy() for tensor in tensors]


def _to_static(function, arrays, trained, shapes):
    def call(tensors):
        return function(*tensors)

    specs = [
        paddle.static.InputSpec(shape, array.dtype.name, stop_gradient=not is_trained)
        for shape, array, is_trained in zip(shapes, arrays, trained, strict=True)
    ]
    converted = paddle.jit.to_static(call, input_spec=[specs], full_graph=True, backend=None)
    return lambda *tensors: converted(list(tensors))


def _run_program(function, arrays, trained, shapes, loss):
    paddle.enable_static()
    try:
        startup = paddle.static.Program()
        with paddle.static.program_guard(paddle.static.Program(), startup):
            feed = {f"input{index}": array for index, array in enumerate(arrays)}
            variables = []
            for (name, array), shape, is_trained in zip(feed.items(), shapes, trained, strict=True):
                variables.append(paddle.static.data(name, shape, array.dtype.name))
                variables[-1].stop_gradient = not is_trained
            outputs = _as_list(function(*variables))
            gradients = _gradient_variables(_targets(outputs, loss), variables, trained)
            executor = paddle.static.Executor(paddle.CPUPlace())
            executor.run(startup)
            values = executor.run(feed=feed, fetch_list=[*outputs, *gradients.values()])
    finally:
        paddle.disable_static()
    found = dict(zip(gradients, values[len(outputs) :], strict=True))
    return values[: len(outputs)], [found.get(index) for index in range(len(arrays))]


def _gradient_variables(targets, variables, trained):
    """The variables of the gradients, by the index of their input."""
    indices = [index for index, is_trained in enumerate(trained) if is_trained]
    if not (targets and indices):
        return {}
    gradients = paddle.static.gradients(targets, [variables[index] for index in indices])
    pairs = zip(indices, gradients, strict=True)
    return {index: gradient for index, gradient in pairs if gradient is not None}


if __name__ == "__main__":
    runpy.run_path(sys.argv[1])["ORDINARY"].record()
