"""The calls that a probe makes."""

import math
import random
from dataclasses import dataclass, replace

from swe_tasks.harness.contract.hashing import content_hash

from .routes import Route, Spelling, spell


@dataclass(frozen=True)
class Input:
    """One argument of a call: a kind of array, and its shape."""

    kind: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.kind}{list(self.shape)}"

    def source(self, name: str) -> str:
        """Return a numpy expression for this input.

        The probe and a task's tests both use it, so they can't differ.
        """
        dtype = "float32" if self.kind == "definite" else self.kind
        if 0 in self.shape:
            return f'np.zeros({list(self.shape)}, "{dtype}")'
        return f'np.array({self._values(name)}, "{dtype}").reshape({list(self.shape)})'

    def _values(self, name: str) -> list[complex]:
        size, draw = math.prod(self.shape), random.Random(name).random
        if self.kind in ("int32", "int64", "bool"):
            return [(index + ord(name[0])) % 2 for index in range(size)]
        values = [round(0.1 + 0.8 * draw(), 3) for _ in range(size)]
        if self.kind == "complex64":
            return [complex(*pair) for pair in zip(values, reversed(values), strict=True)]
        if self.kind == "definite":
            return _positive_definite(values, side=self.shape[-1])
        return list(values)


def _positive_definite(values: list[float], side: int) -> list[complex]:
    """Return the cells of square matrices that are symmetric, with a diagonal that dominates."""
    cells: list[complex] = []
    for index in range(len(values)):
        row, column = divmod(index % side**2, side)
        value = values[(row + column) % len(values)]
        if row == column:
            value += side
        cells.append(round(value, 3))
    return cells


@dataclass(frozen=True)
class Call:
    """One call of an operator, with the numpy and PyTorch code that should agree with it."""

    operator: str
    function_code: str  # as the catalogue has it
    numpy: str
    inputs: dict[str, Input]
    torch: str = ""
    route: Route = "dynamic"
    # Each input's axes that an "unknown" route declares as -1. None stands for the empty ones.
    unknown: tuple[tuple[int, ...], ...] | None = None

    @property
    def spelling(self) -> Spelling:
        found = spell(self.function_code, self.operator, self.inputs, self.route)
        return found or Spelling(self.function_code)

    @property
    def code(self) -> str:
        return self.spelling.code

    @property
    def shapes(self) -> str:
        return ", ".join(f"{name}: {given}" for name, given in self.inputs.items())

    @property
    def sources(self) -> dict[str, str]:
        return {name: given.source(name) for name, given in self.inputs.items()}

    @property
    def id(self) -> str:
        """The call's name, which is the same in every run and on every wheel."""
        name = f"{self.operator}-{content_hash('', self.function_code, self.shapes)[:6]}"
        if self.route != "dynamic":
            name += f"-{self.route}"
        if self.unknown:
            name += f"-{content_hash('', self.unknown)[:6]}"
        return name

    @property
    def dynamic(self) -> "Call":
        """The same call of the function, in dynamic mode."""
        return replace(self, route="dynamic", unknown=None)


@dataclass(frozen=True)
class Probe:
    """One way to call an operator: on ordinary input, and with each size at zero in turn."""

    ordinary: Call
    empty: tuple[Call, ...]

    @property
    def dynamic(self) -> "Probe":
        return Probe(self.ordinary.dynamic, tuple(call.dynamic for call in self.empty))

    def on(self, route: Route) -> list["Probe"]:
        """Return the probes that make this one's calls on a route: none, if it has no such form.

        An ordinary call has the same axes unknown as its zero-size twin. So an operator that needs
        to know a size is not taken for one that mistreats a size of 0.
        """
        usual = self.ordinary
        if not spell(usual.function_code, usual.operator, usual.inputs, route):
            return []
        usual = replace(usual, route=route)
        calls = tuple(replace(call, route=route) for call in self.empty)
        if route.endswith("-unknown"):
            return [Probe(replace(usual, unknown=_empty_axes(call)), (call,)) for call in calls]
        return [Probe(usual, calls)]


def _empty_axes(call: Call) -> tuple[tuple[int, ...], ...]:
    return tuple(
        tuple(axis for axis, size in enumerate(given.shape) if size == 0)
        for given in call.inputs.values()
    )
