"""The functions through which the wheel enters a unit, and tripwires that show which are called.

A tripwire takes a function's symbol. It sets a byte of a shared file, and jumps to the function.
"""

from __future__ import annotations

import json
import platform
import re
import subprocess
import tempfile
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from ...contract.hashing import content_hash
from ...contract.job import GraftConfig
from ...system.store import Store

# For each processor. They use only registers that a call may overwrite and that hold no argument.
_TRIPWIRE = {
    "x86_64": "movq marks(%rip), %r11; movb $1, {mark}(%r11); jmp *targets+{offset}(%rip)",
    "aarch64": "adrp x16, marks; ldr x16, [x16, :lo12:marks]; mov x17, {mark}; add x16, x16, x17; "
    "mov w17, 1; strb w17, [x16]; "
    "adrp x16, targets+{offset}; ldr x16, [x16, :lo12:targets+{offset}]; br x16",
}
_CONNECT = """\
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
constexpr int COUNT = sizeof symbols / sizeof *symbols;
static char unshared[COUNT];
__attribute__((visibility("hidden"))) char* marks = unshared;
__attribute__((visibility("hidden"))) void* targets[COUNT];
extern "C" void graft_connect(void* library, const char* path) {
  for (int index = 0; index < COUNT; ++index) targets[index] = dlsym(library, symbols[index]);
  const int file = open(path, O_RDWR);
  void* shared = mmap(0, lseek(file, 0, SEEK_END), PROT_WRITE, MAP_SHARED, file, 0);
  if (shared != MAP_FAILED) marks = static_cast<char*>(shared);
  close(file);
}
"""


class EntryPoints:
    """The entry points of the wheel in `site`, by the names that its sources give them."""

    def __init__(self, config: GraftConfig, site: Path, store: Store) -> None:
        self._config = config
        self._site = site
        self._store = store

    def defined_in(self, source: str) -> set[str]:
        """The entry points that a unit with this text seems to define. It errs towards too many."""
        found = re.finditer(self._config.entry_source, source)
        return {match[match.lastindex or 0] for match in found} & self._symbols.keys()

    def tripwire_source(self, names: list[str]) -> str:
        """C++ with a tripwire on each symbol of `names`. A name's index is that of its byte."""
        template = _TRIPWIRE[platform.machine()]
        symbols: list[str] = []
        lines = []
        for mark, name in enumerate(names):
            for symbol in self._symbols[name]:
                code = template.format(mark=mark, offset=8 * len(symbols))
                start = f".text; .globl {symbol}; .type {symbol}, %function; {symbol}:"
                lines.append(f'asm("{start} {code}");')
                symbols.append(f'"{symbol}"')
        lines.append(f"static const char* const symbols[] = {{{', '.join(symbols)}}};")
        return "\n".join([*lines, _CONNECT])

    @cached_property
    def _symbols(self) -> dict[str, list[str]]:
        """The mangled symbols of each entry point. They are read once for each wheel."""
        config = self._config
        name = content_hash(".json", config.entry_libraries, config.entry_symbol)
        stored = self._store.get(name)
        if stored:
            return dict(json.loads(stored.read_text()))
        symbols = defaultdict(set)
        for pattern in config.entry_libraries:
            for library in self._site.glob(pattern):
                for mangled, demangled in zip(_exports(library), _exports(library, "--demangle")):
                    found = re.match(config.entry_symbol, demangled)
                    if found:
                        symbols[found[1]].add(mangled)
        table = {entry: sorted(mangled) for entry, mangled in symbols.items()}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).write_text(json.dumps(table))
            self._store.put(name, Path(folder, name))
        return table


def _exports(library: Path, *options: str) -> list[str]:
    """The functions that `library` offers, in the order of its table."""
    command = ["nm", "--dynamic", "--defined-only", "--no-sort", *options, str(library)]
    rows = (line.split(maxsplit=2) for line in subprocess.check_output(command).splitlines())
    return [name.decode() for _, kind, name in rows if kind in (b"T", b"W")]
