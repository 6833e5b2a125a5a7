"""The functions through which the wheel enters a unit, and tripwires that show which are called.

A tripwire takes a function's symbol. It sets a byte of a shared file, and jumps to the function.
"""

from __future__ import annotations

import platform
import re
from collections import defaultdict
from functools import cached_property

from ...contract.job import GraftConfig
from .wheel_symbols import WheelSymbols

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
    """The entry points of a wheel, by the names that its sources give them."""

    def __init__(self, config: GraftConfig, wheel: WheelSymbols) -> None:
        self._config = config
        self._wheel = wheel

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
        """The mangled symbols of each entry point."""
        return self._wheel.remembered("entry points", self._find_symbols)

    def _find_symbols(self) -> dict[str, list[str]]:
        symbols = defaultdict(list)
        for mangled, demangled in sorted(self._wheel.functions().items()):
            found = re.match(self._config.entry_symbol, demangled)
            if found:
                symbols[found[1]].append(mangled)
        return symbols
