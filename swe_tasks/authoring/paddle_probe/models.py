"""What one call did on one wheel."""

import math
import struct
from typing import Literal

from pydantic import BaseModel, ConfigDict

# Wide enough for float32 through two implementations of a decomposition.
RELATIVE, ABSOLUTE = 1e-3, 1e-4

# With this as its "perturb" byte, glibc fills new memory with the byte's complement. So a result
# that was never written shows, and can't pass for zeros.
PERTURB = 0xA5
_ROUTES_PERTURB = 0xBF  # what templates/operator_routes.py sets while it runs a call
_UNWRITTEN = [
    struct.unpack_from(kind, bytes([byte ^ 0xFF]) * 8)[0]
    for byte in (PERTURB, _ROUTES_PERTURB)
    for kind in "fdiq"
]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")


class Array(Record):
    shape: list[int]
    dtype: str
    values: list[float]  # flat; a complex number takes two

    def agrees_with(self, other: "Array") -> bool:
        """Tell whether two arrays have the same shape and nearly the same values.

        The dtype is left out, since numpy has its own rules for that.
        """
        if self.shape != other.shape or len(self.values) != len(other.values):
            return False
        return all(map(_is_close, self.values, other.values))

    @property
    def is_unwritten(self) -> bool:
        """Whether some value is memory that the operator never wrote."""
        return any(math.isclose(v, mark, rel_tol=1e-6) for v in self.values for mark in _UNWRITTEN)

    def __str__(self) -> str:
        form = f"{self.dtype}{self.shape}"
        if self.is_unwritten:
            return f"{form} of uninitialised memory"
        distinct = list(dict.fromkeys(f"{value:.4g}" for value in self.values))
        if not distinct:
            return form
        if len(distinct) > 3:
            distinct = [*distinct[:3], "..."]
        return f"{form} of {', '.join(distinct)}"


class Step(Record):
    """How a forward pass, a backward pass or numpy's call ended.

    Its arrays are outputs by their position, or gradients by their input's name.
    """

    status: Literal["returned", "raised", "crashed", "timeout", "absent"]
    message: str = ""
    arrays: dict[str, Array] = {}

    @property
    def returned(self) -> bool:
        return self.status == "returned"

    def agrees_with(self, other: "Step") -> bool:
        """Tell whether two steps ended alike. Which exception or signal it was doesn't count."""
        if self.status != other.status or self.arrays.keys() != other.arrays.keys():
            return False
        return all(array.agrees_with(other.arrays[name]) for name, array in self.arrays.items())

    def __str__(self) -> str:
        if self.returned:
            return f"returns {' and '.join(map(str, self.arrays.values())) or 'nothing'}"
        if self.status == "raised":
            return f"raises {self.message}"
        if self.status == "crashed":
            return f"dies of {self.message}"
        if self.status == "absent":
            return "does not exist"
        return "does not end"


class Observation(Record):
    """All that one call did on one wheel."""

    forward: Step
    backward: Step | None = None
    numpy: Step | None = None

    @property
    def gradients(self) -> dict[str, Array]:
        return self.backward.arrays if self.backward else {}

    @property
    def is_repeatable(self) -> bool:
        """Whether the call would do the same again, so that it may be cached.

        A busy machine can cause a timeout, and a full one a kill.
        """
        steps = filter(None, (self.forward, self.backward))
        return not any(step.status == "timeout" or step.message == "SIGKILL" for step in steps)


def _is_close(one: float, other: float) -> bool:
    both_nan = math.isnan(one) and math.isnan(other)
    return both_nan or math.isclose(one, other, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
