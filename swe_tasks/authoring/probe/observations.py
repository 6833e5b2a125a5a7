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
_UNWRITTEN = [struct.unpack_from(kind, bytes([PERTURB ^ 0xFF]) * 8)[0] for kind in "fdiq"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")


class Array(Record):
    shape: list[int]
    dtype: str
    values: list[float]  # flat; a complex number takes two

    def agrees_with(self, other: "Array") -> bool:
        """In shape and values. The dtype is left out, since numpy has its own rules for that."""
        return (self.shape, len(self.values)) == (other.shape, len(other.values)) and all(
            map(_is_close, self.values, other.values)
        )

    @property
    def is_unwritten(self) -> bool:
        return any(math.isclose(v, mark, rel_tol=1e-6) for v in self.values for mark in _UNWRITTEN)

    def __str__(self) -> str:
        if self.is_unwritten:
            return f"{self.dtype}{self.shape} of uninitialised memory"
        distinct = list(dict.fromkeys(f"{value:.4g}" for value in self.values))
        shown = ", ".join(distinct[:3] + ["..."] * (len(distinct) > 3))
        return f"{self.dtype}{self.shape}" + (f" of {shown}" if shown else "")


class Step(Record):
    """Its arrays are outputs by their position, or gradients by their input's name."""

    status: Literal["returned", "raised", "crashed", "timeout"]
    message: str = ""
    arrays: dict[str, Array] = {}

    @property
    def returned(self) -> bool:
        return self.status == "returned"

    def agrees_with(self, other: "Step") -> bool:
        """Which exception or signal it was makes no difference."""
        return (self.status, self.arrays.keys()) == (other.status, other.arrays.keys()) and all(
            array.agrees_with(other.arrays[name]) for name, array in self.arrays.items()
        )

    def __str__(self) -> str:
        if self.returned:
            return f"returns {' and '.join(map(str, self.arrays.values())) or 'nothing'}"
        verbs = {"raised": f"raises {self.message}", "crashed": f"dies of {self.message}"}
        return verbs.get(self.status, "does not end")


class Observation(Record):
    forward: Step
    backward: Step | None = None
    numpy: Step | None = None

    @property
    def gradients(self) -> dict[str, Array]:
        return self.backward.arrays if self.backward else {}

    @property
    def is_repeatable(self) -> bool:
        """A busy machine can cause a timeout, and a full one a kill."""
        steps = filter(None, (self.forward, self.backward))
        return not any(step.status == "timeout" or step.message == "SIGKILL" for step in steps)


def _is_close(one: float, other: float) -> bool:
    both_nan = math.isnan(one) and math.isnan(other)
    return both_nan or math.isclose(one, other, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
