"""Calls of g++ and binutils, with their products cached by content."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...contract.compiler import compiler_version
from ...contract.files import File
from ...contract.hashing import content_hash
from ...contract.job import GraftConfig
from ...contract.limits import COMPILE_CPU_SECONDS, COMPILE_SECONDS, DETAIL_CHARACTERS
from ...contract.report import JobFailedError
from ...system.store import Store
from ...workspace.folders import SITE
from .plan import Inputs

_COMMON = "common.h"  # includes the headers that are precompiled
_OUT = ".out"  # what each call of g++ writes
_ERROR = re.compile(r"^.*\b(error|multiple definition|undefined reference)\b.*$", re.MULTILINE)
# Only in the tools' own words: a source can put any text into an ordinary error.
_MACHINE_FAULT = re.compile(
    r"^(?:[^\s:]+: (?!error)|virtual memory exhausted|\S+ [Ff]atal error: |\{standard input\}: ).*?"
    r"(No space left on device|Killed|out of memory|Cannot allocate memory)",
    re.MULTILINE,
)

# Each function of a grafted file marks its own address when it is entered. The marks are a shared
# file, so they survive a crash and gather what any subprocess runs.
_WATCH = """\
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#define UNWATCHED extern "C" __attribute__((no_instrument_function))
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start;
static char* marks;
static unsigned long size;
UNWATCHED void graft_watch(const char* path) {
  const int file = open(path, O_RDWR);
  const long length = lseek(file, 0, SEEK_END);
  void* shared = mmap(0, length, PROT_WRITE, MAP_SHARED, file, 0);
  if (shared != MAP_FAILED) marks = static_cast<char*>(shared), size = length;
  close(file);
}
UNWATCHED void __cyg_profile_func_enter(void* function, void*) {
  const unsigned long offset = static_cast<char*>(function) - &__ehdr_start;
  if (offset < size) marks[offset] = 1;
}
UNWATCHED void __cyg_profile_func_exit(void*, void*) {}
"""


class Symbol(NamedTuple):
    """A function in an object or a library."""

    address: int
    is_strong: bool  # other files can call it, and it is no inline function or template


def symbols(binary: Path) -> dict[str, Symbol]:
    """The functions that `binary` defines, by their mangled names."""
    table = subprocess.check_output(["nm", "--defined-only", str(binary)], text=True)
    functions = {}
    for line in table.splitlines():
        address, kind, name = line.split(maxsplit=2)
        if kind in ("T", "t", "W"):  # global, local and weak code
            functions[name] = Symbol(int(address, 16), is_strong=kind == "T")
    return functions


def demangle(text: str) -> str:
    """`text` with its symbols as C++ spells them."""
    return subprocess.check_output(["c++filt"], input=text, text=True).strip()


def _own_source() -> str:
    """This module's text, which holds every command line."""
    return Path(__file__).read_text(encoding="utf-8")


@cache
def _binutils_version() -> str:
    return subprocess.check_output(["ld", "--version"], text=True).splitlines()[0]


class Toolchain:
    """Compiles against the wheel in `site`, and puts each product into `store`."""

    def __init__(self, config: GraftConfig, site: Path, store: Store) -> None:
        self._config = config
        self._site = site
        self._store = store
        # Relative paths keep objects and messages the same in every sandbox.
        self._flags = [
            *("-fPIC", "-O0", "-w", "-pipe", "-fmax-errors=5", *config.flags),
            *("-I.shims", "-I.", *(f"-I.site/{folder}" for folder in config.include)),
            "-finstrument-functions",
            "-finstrument-functions-exclude-file-list=.site/,.shims/,/usr/,/include/c++/",
        ]
        # Part of each product's name, as it covers all that they depend on besides their sources.
        versions = [compiler_version(), _binutils_version()]
        self.identity = content_hash("", versions, asdict(config), _own_source())

    def object_name(self, unit: str, inputs: Inputs, *, with_precompiled: bool) -> str:
        """The name in the store of what `compile` makes."""
        return content_hash(".o", self.identity, unit, inputs, with_precompiled)

    def library_name(self, objects: list[Path], exports: list[str]) -> str:
        """The name in the store of what `link` makes."""
        return content_hash(".so", self.identity, [file.name for file in objects], exports, SITE)

    def precompile(self) -> Path:
        """The headers that nearly every unit includes, compiled once for each wheel."""
        name = content_hash(".gch", self.identity)
        cached = self._store.get(name)
        if cached:
            return cached
        self._store.progress("precompiling headers")
        with self._folder({}) as folder:
            self._run(folder, *self._flags, "-x", "c++-header", f".shims/{_COMMON}", "-o", _OUT)
            return self._store.put(name, folder / _OUT)

    def compile(self, unit: str, inputs: Inputs, precompiled: Path | None) -> Path:
        """Compile `unit` to an object file, with the `precompiled` headers if they serve it."""
        self._store.progress(f"compiling {os.path.basename(unit)}")
        with self._folder(inputs) as folder:
            call = [*self._flags, "-c", unit, "-o", _OUT]
            if precompiled:
                (folder / f".shims/{_COMMON}.gch").symlink_to(precompiled)
                # They may clash with the unit. Only a plain compile is to be believed on that.
                with contextlib.suppress(JobFailedError):
                    self._run(folder, "-include", f".shims/{_COMMON}", *call)
            if not (folder / _OUT).exists():
                self._run(folder, *call)
            name = self.object_name(unit, inputs, with_precompiled=bool(precompiled))
            return self._store.put(name, folder / _OUT)

    def link(self, objects: list[Path], exports: list[str]) -> Path:
        """Link `objects` into a library, which offers the functions `exports`.

        It depends on the wheel's top library alone, which keeps the wheel's own symbol order.
        Linking to the libraries under it would promote their AVX-512 copies of inline functions,
        which crash other processors.
        """
        place, library = os.path.split(self._config.library)
        names = "; ".join(["graft_watch", *self._config.exports, *exports])
        files = {
            "exports": File.of(f"{{ global: {names}; local: *; }};"),
            "watch.cc": File.of(_WATCH),
        }
        with self._folder(files) as folder:
            # An empty library of that name serves, where reading the real ones takes seconds.
            empty = ("-shared", "-nostdlib", "-x", "assembler", os.devnull)
            self._run(folder, *empty, f"-Wl,-soname,{library}", "-o", library)
            self._run(
                folder,
                *("-shared", "-fPIC", "watch.cc", *map(str, objects), "-o", _OUT),
                *("-Wl,--no-as-needed", library, "-Wl,--as-needed"),
                *(f"-Wl,-rpath,$ORIGIN/../{SITE}/{place}", "-Wl,--version-script=exports"),
            )
            return self._store.put(self.library_name(objects, exports), folder / _OUT)

    @contextlib.contextmanager
    def _folder(self, inputs: Inputs) -> Iterator[Path]:
        """A temporary folder to run g++ in, with `inputs`, the stub headers and the wheel."""
        common = "".join(f"#include <{header}>\n" for header in self._config.precompile)
        shims = {**self._config.shims, _COMMON: common}
        files = {**inputs, **{f".shims/{name}": File.of(text) for name, text in shims.items()}}
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for path, file in files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(file.data)
            (folder / ".site").symlink_to(self._site)
            yield folder

    def _run(self, folder: Path, *arguments: str) -> None:
        """Run g++ within its limits. Raise `OSError` if the machine is why it fails."""
        env = {"PATH": os.environ["PATH"], "TMPDIR": str(folder), "LC_ALL": "C"}
        limits = f"ulimit -S -c 0 -t {COMPILE_CPU_SECONDS}; exec timeout -sKILL {COMPILE_SECONDS}"
        command = ["bash", "-c", f'{limits} g++ "$@"', "g++", *arguments]
        done = subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        if not done.returncode:
            return
        log = done.stderr.decode(errors="replace")
        if done.returncode < 0:
            raise OSError(
                f"g++ was killed, or got too little of the machine in {COMPILE_SECONDS} s. "
                "Run again with fewer --jobs."
            )
        fault = _MACHINE_FAULT.search(log)
        if fault:
            raise OSError(f"g++ failed: {fault.group()}. Check the memory and the disk.")
        errors = [error.group().removeprefix("./") for error in _ERROR.finditer(log)]
        message = "\n".join(errors[:5])[:DETAIL_CHARACTERS]
        raise JobFailedError("build-failed", message or f"g++ failed: {log[-500:]}", log)
