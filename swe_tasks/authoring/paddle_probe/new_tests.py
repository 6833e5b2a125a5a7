"""Write the test patch of a started task."""

import difflib
import math

from swe_tasks.errors import MachineError
from swe_tasks.text import templates

from .calls import Call, Probe
from .demand import Demand
from .models import Array
from .on_wheel import record_ordinary_cases
from .routes import STATIC_ROUTES
from .run import OPERATOR_ROUTES

_FOLDER = "test/legacy_test"


def make_test_patch(probe: Probe, demand: Demand, others: list[Call], wheel: str) -> str:
    """Return a patch that tests a probe's zero-size call, and its twins on `others`' routes.

    Its ordinary cases are recorded on `wheel`. If the generated ones can't be, as when one of them
    crashes, a single case takes their place.
    """
    name = f"test_{probe.ordinary.operator.strip('_')}_zero_size"
    try:
        source = _source(probe, demand, others, is_varied=True)
        recorded = record_ordinary_cases(wheel, source)
    except MachineError:
        source = _source(probe, demand, others, is_varied=False)
        recorded = record_ordinary_cases(wheel, source)
    files = {
        OPERATOR_ROUTES.name: OPERATOR_ROUTES.read_text("utf-8"),
        f"{name}.json": recorded,
        f"{name}.py": source,
    }
    return "".join(_new_file(f"{_FOLDER}/{file}", text) for file, text in files.items())


def _source(probe: Probe, demand: Demand, others: list[Call], *, is_varied: bool) -> str:
    (call,) = probe.empty
    modes = ("dynamic", *STATIC_ROUTES)
    usual_size = next(
        probe.ordinary.inputs[name].shape[given.shape.index(0)]
        for name, given in call.inputs.items()
        if 0 in given.shape
    )
    template = templates(__package__).get_template("test.py.j2")
    return template.render(
        call=call,
        demand=demand,
        all_modes=modes,
        other_modes=[other.route for other in others if other.route in modes],
        forms=[twin for twin in (call, *others) if twin.route not in modes],
        samples=_samples(call),
        usual_size=usual_size,
        is_varied=is_varied,
        literal=_literal,
    )


def _samples(call: Call) -> list[str]:
    """Return code for each input of an ordinary case, in which `size` replaces the size 0."""
    samples = []
    for index, given in enumerate(call.inputs.values()):
        shape = ", ".join(str(size or "size") for size in given.shape)
        seed = f"seed + {index}" if index else "seed"
        if given.kind == "definite":
            samples.append(f"definite([{shape}], dtype, {seed})")
        elif given.kind == "bool":
            samples.append(f'sample([{shape}], "bool", {seed})')
        elif given.kind.startswith("int"):  # it may be an index into the axis of that size
            samples.append(f'sample([{shape}], "{given.kind}", {seed}, low=0, high=min(size, 2))')
        else:
            dtype = "dtype" if given.kind == "float32" else f'"{given.kind}"'
            samples.append(f"sample([{shape}], {dtype}, {seed}, low=0.1, high=0.9)")
    return samples


def _literal(array: Array) -> str:
    """Return a numpy expression for an array."""
    if not any(array.values):
        return f'np.zeros({array.shape}, "{array.dtype}")'
    numbers = [repr(v) if math.isfinite(v) else f'float("{v}")' for v in array.values]
    if array.dtype.startswith("complex"):
        parts = zip(numbers[::2], numbers[1::2], strict=True)
        numbers = [f"complex({real}, {imaginary})" for real, imaginary in parts]
    return f'np.array([{", ".join(numbers)}], "{array.dtype}").reshape({array.shape})'


def _new_file(path: str, text: str) -> str:
    hunk = difflib.unified_diff([], text.splitlines(keepends=True), "/dev/null", f"b/{path}")
    return f"diff --git a/{path} b/{path}\nnew file mode 100644\n{''.join(hunk)}"
