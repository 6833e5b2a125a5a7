"""Units for the kernels that a wheel's headers define, written from its symbol table.

A wheel has no sources. But it exports each instance of a kernel's template as a weak symbol, so a
unit that includes the header and instantiates the same symbols takes the kernel's place.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from ...contract.files import File, Files
from ...contract.job import GraftConfig
from ...workspace.sources import Sources
from .entry_points import EntryPoints
from .wheel_symbols import WheelSymbols

_FOLDER = ".generated"
_NAMESPACE = re.compile(r"^namespace ([\w:]+) \{", re.MULTILINE)

# A kernel's name -> its namespace -> its signature -> the lines that instantiate it
_Instances = dict[str, dict[str, dict[str, set[str]]]]


def is_generated(unit: str) -> bool:
    return unit.startswith(f"{_FOLDER}/")


def is_kernel_of(unit: str, symbol: str) -> bool:
    """Whether a mangled symbol is an instance of the function that a generated unit is for."""
    name = Path(unit).stem
    return bool(re.match(rf"_ZN(\d+[a-z_]+)+{len(name)}{name}I", symbol))


def declaration_of(unit: str) -> str:
    """How a source would start to define the one function that a generated unit instantiates."""
    return f"void {Path(unit).stem}("


def divided(unit: File, count: int) -> list[File]:
    """Up to `count` units that share out the dtypes of a generated one."""
    lines = unit.data.decode().splitlines(keepends=True)
    includes = [line for line in lines if line.startswith("#")]
    instances = lines[len(includes) :]
    count = min(count, len(instances))
    return [File.of("".join(includes + instances[start::count])) for start in range(count)]


def generated_units(
    sources: Sources, config: GraftConfig, wheel: WheelSymbols, entry_points: EntryPoints
) -> Files:
    """The units by path. A kernel that a source of the snapshot or the patch holds gets none."""
    if not sources.job.snapshot_is_runtime_wheel:
        return {}  # the snapshot has the project's own sources
    taken: set[str] = set()
    for path, file in {**sources.job.base, **sources.patches("fixed")}.items():
        if file and re.fullmatch(config.units, path):
            taken |= entry_points.defined_in(file.data.decode(errors="replace"))
    texts = wheel.remembered("units", lambda: _write_units(sources, config, wheel))
    return {
        path: File.of("\n".join(lines) + "\n")
        for path, lines in texts.items()
        if taken.isdisjoint(entry_points.defined_in(declaration_of(path)))
    }


def _write_units(
    sources: Sources, config: GraftConfig, wheel: WheelSymbols
) -> dict[str, list[str]]:
    """The lines of a unit for each kernel that has both a symbol and a definition in a header."""
    instances = _instances(config, wheel.functions().values())
    units = {}
    for header in _kernel_headers(sources, config):
        file = sources.installed(header)
        text = file.data.decode(errors="replace") if file else ""
        namespaces = {name.rpartition("::")[2] for name in _NAMESPACE.findall(text)}
        needed = [*config.kernel_prelude, *config.kernel_needs.get(header, []), header]
        includes = [f'#include "{path}"' for path in needed]
        for name in re.findall(config.kernel_definition, text):
            # Sparse kernels have the names of dense ones, in a namespace of their own.
            fitting = [space for space in instances[name] if space.split("::")[-1] in namespaces]
            if not fitting:
                continue
            # Another file may define an overload. The unit for that one will prove unusable.
            overloads = instances[name][max(fitting, key=len)]
            for number, signature in enumerate(sorted(overloads)):
                path = f"{_FOLDER}/{header}/{number}/{name}.cc"
                units[path] = [*includes, *sorted(overloads[signature])]
    return units


def _instances(config: GraftConfig, symbols: Collection[str]) -> _Instances:
    pattern = re.compile(config.kernel_symbol)
    instances: _Instances = defaultdict(lambda: defaultdict(lambda: defaultdict(set)))
    for symbol in symbols:
        found = pattern.fullmatch(symbol)
        if found:
            overloads = instances[found["name"]][found["namespace"]]
            overloads[found["type"]].add(found.expand(config.kernel_instance))
    return instances


def _kernel_headers(sources: Sources, config: GraftConfig) -> list[str]:
    """The repository paths of the wheel's headers that may define a kernel."""
    headers = []
    for folder, place in sources.job.project.layout.items():
        for file in (sources.site / place).rglob("*.h"):
            path = f"{folder}/{file.relative_to(sources.site / place)}"
            if re.fullmatch(config.kernel_headers, path):
                headers.append(path)
    return sorted(headers)
