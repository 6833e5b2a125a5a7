"""Compile units to objects, and check that a patch has lost none of their functions."""

from __future__ import annotations

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ...contract.report import JobFailedError
from ...system.store import Store
from .generated_units import divided, is_generated, is_kernel_of
from .includes import Inputs
from .toolchain import Symbol, Toolchain, demangle, symbols, undefined_symbols


@dataclass(frozen=True)
class Unit:
    """A source file to compile, with the files that it includes."""

    path: str
    inputs: Inputs
    with_precompiled: bool
    object_name: str  # the same wherever the inputs are


@dataclass(frozen=True)
class CompiledUnit:
    """A unit's object."""

    path: str
    file: Path
    functions: dict[str, Symbol]

    @property
    def strong_functions(self) -> list[str]:
        return [name for name, symbol in self.functions.items() if symbol.is_strong]


def compile_units(
    units: list[Unit],
    toolchain: Toolchain,
    store: Store,
    pool: ThreadPoolExecutor,
    idle_cores: int = 0,
) -> dict[str, CompiledUnit]:
    """The units' objects by name. Only those that the store lacks are compiled.

    If they are too few for the `idle_cores`, a generated one has its dtypes compiled side by side.
    """
    distinct = {unit.object_name: unit for unit in units}
    files: dict[str, Path] = {}
    missing: list[Unit] = []
    for name, unit in distinct.items():
        stored = store.get(name)
        if stored:
            files[name] = stored
        else:
            missing.append(unit)

    headers = toolchain.precompile() if any(unit.with_precompiled for unit in missing) else None
    compiling = {}
    for unit in missing:
        parts = []
        if is_generated(unit.path):
            parts = divided(unit.inputs[unit.path], (1 + idle_cores) // len(missing))
        precompiled = headers if unit.with_precompiled else None
        compiling[unit.object_name] = pool.submit(
            toolchain.compile, unit.path, unit.inputs, precompiled, parts
        )
    try:
        for name, future in compiling.items():
            files[name] = future.result()
    finally:
        for future in compiling.values():
            future.cancel()  # one error settles the build, so the rest need not be waited for
    tables = dict(zip(files, pool.map(symbols, files.values())))
    return {name: CompiledUnit(distinct[name].path, files[name], tables[name]) for name in files}


def check_nothing_lost(base: list[CompiledUnit], fixed: list[CompiledUnit], must_keep: str) -> None:
    """Fail the build if the patch removes a function that the project must keep.

    The wheel's copy would silently take its place, where a full build fails.
    """
    for unit, name in _lost_functions(base, fixed):
        if unit.functions[name].is_strong and re.search(must_keep, name):
            raise _removal_error(unit, name)


def check_nothing_borrowed(
    base: list[CompiledUnit], fixed: list[CompiledUnit], offered: set[str]
) -> None:
    """Fail the build if the patch removes a function that it still calls, unless that is `offered`.

    The call would go to the wheel's copy, which may hold the fix.
    """
    called: set[str] = set()
    for unit in fixed:
        called |= undefined_symbols(unit.file)
    for unit, name in _lost_functions(base, fixed):
        if name in called and name not in offered:
            raise _removal_error(unit, name)


def check_kernels_defined(base: list[CompiledUnit], fixed: list[CompiledUnit]) -> None:
    """Fail the build if a generated unit's kernel is now only declared. The wheel's would run."""
    for unit, name in _lost_functions(base, fixed):
        if is_generated(unit.path) and is_kernel_of(unit.path, name):
            raise _removal_error(unit, name)


def _lost_functions(
    base: list[CompiledUnit], fixed: list[CompiledUnit]
) -> list[tuple[CompiledUnit, str]]:
    kept: set[str] = set()
    for unit in fixed:
        kept.update(unit.functions)
    return [(unit, name) for unit in base for name in unit.functions if name not in kept]


def _removal_error(unit: CompiledUnit, name: str) -> JobFailedError:
    message = (
        f"{unit.path}: the patch removes {demangle(name)}. Keep it, as only a full build can show "
        "that nothing needs it."
    )
    return JobFailedError("build-failed", message)
