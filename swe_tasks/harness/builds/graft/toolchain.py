"""Calls of g++ and binutils, with their products cached by content."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
from ...system.clock import PatchClock
from ...system.store import Store
from ...workspace.folders import SITE
from .includes import Inputs

REWOUND_LIBRARY = "rewound.so"  # the name by which a phase's library finds that one beside itself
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


def symbols(binary: Path, *, exported: bool = False) -> dict[str, Symbol]:
    """The functions that `binary` defines, or only those that it offers, by their mangled names."""
    options = ["--dynamic"] if exported else []
    table = subprocess.check_output(["nm", "--defined-only", *options, str(binary)], text=True)
    functions = {}
    for line in table.splitlines():
        address, kind, name = line.split(maxsplit=2)
        if kind in ("T", "t", "W"):  # global, local and weak code
            functions[name] = Symbol(int(address, 16), is_strong=kind == "T")
    return functions


def undefined_symbols(binary: Path) -> set[str]:
    """What `binary` uses, and another file has to define."""
    table = subprocess.check_output(["nm", "--undefined-only", str(binary)], text=True)
    return {line.split()[-1] for line in table.splitlines()}


def demangle(text: str) -> str:
    """`text` with its symbols as C++ spells them."""
    return subprocess.check_output(["c++filt"], input=text, text=True).strip()


def set_aside(library: str) -> str:
    """Where a rewound runtime keeps the wheel's own `library`."""
    return f"{library}.0"


def _own_source() -> str:
    """This module's text, which holds every command line."""
    return Path(__file__).read_text(encoding="utf-8")


@cache
def _binutils_version() -> str:
    return subprocess.check_output(["ld", "--version"], text=True).splitlines()[0]


class Toolchain:
    """Compiles against the wheel in `site`, and puts each product into `store`."""

    def __init__(
        self, config: GraftConfig, site: Path, store: Store, clock: PatchClock | None = None
    ) -> None:
        self._config = config
        self._site = site
        self._store = store
        self._clock = clock or PatchClock()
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
        self._precompiled_name = content_hash(".gch", self.identity)

    def object_name(self, unit: str, inputs: Inputs, *, with_precompiled: bool) -> str:
        """The name in the store of what `compile` makes."""
        return content_hash(".o", self.identity, unit, inputs, with_precompiled)

    def library_name(
        self, objects: list[Path], exports: list[str], *, over_rewound: bool = False
    ) -> str:
        """The name in the store of what `link` makes."""
        names = [file.name for file in objects]
        return content_hash(".so", self.identity, names, exports, SITE, over_rewound)

    def precompile(self) -> Path:
        """The headers that nearly every unit includes, compiled once for each wheel."""
        cached = self._store.get(self._precompiled_name)
        if cached:
            return cached
        self._store.progress("precompiling headers")
        with self._folder({}) as folder:
            self._run(folder, *self._flags, "-x", "c++-header", f".shims/{_COMMON}", "-o", _OUT)
            return self._store.put(self._precompiled_name, folder / _OUT)

    def warm_up(self) -> None:
        """Fetch or make the precompiled headers, and have g++ read them once."""
        self.compile("empty.cc", {"empty.cc": File.of("")}, self.precompile())

    def claim_first_build(self) -> bool:
        """Whether nothing has been built against this wheel before. It is true only once."""
        name = content_hash(".txt", self.identity)
        if self._store.get(name):
            return False
        with self._folder({_OUT: File.of("built\n")}) as folder:
            self._store.put(name, folder / _OUT)
        return not self._store.get(self._precompiled_name)

    def compile(
        self, unit: str, inputs: Inputs, precompiled: Path | None, parts: Sequence[File] = ()
    ) -> Path:
        """Compile `unit` to an object file, with the `precompiled` headers if they serve it.

        `parts` are sources that together define just what it does. They compile side by side.
        """
        self._store.progress(f"compiling {os.path.basename(unit)}")
        with self._folder(inputs) as folder:
            if precompiled:
                (folder / f".shims/{_COMMON}.gch").symlink_to(precompiled)
                # They may clash with the unit. Only a plain, whole compile is believed on that.
                with contextlib.suppress(JobFailedError):
                    self._compile_with_precompiled(folder, unit, parts)
            if not (folder / _OUT).exists():
                self._run(folder, *self._flags, "-c", unit, "-o", _OUT)
            name = self.object_name(unit, inputs, with_precompiled=bool(precompiled))
            return self._store.put(name, folder / _OUT)

    def _compile_with_precompiled(self, folder: Path, unit: str, parts: Sequence[File]) -> None:
        def compile_one(source: str, target: str) -> None:
            self._run(
                folder, "-include", f".shims/{_COMMON}", *self._flags, "-c", source, "-o", target
            )

        if len(parts) < 2:
            compile_one(unit, _OUT)
            return
        sources = [f"{unit}.{number}.cc" for number in range(len(parts))]
        objects = [f"{source}.o" for source in sources]
        for source, part in zip(sources, parts):
            (folder / source).write_bytes(part.data)
        with ThreadPoolExecutor(len(parts)) as pool:
            list(pool.map(compile_one, sources, objects))
        self._run(folder, "-r", "-nostdlib", *objects, "-o", _OUT)

    def link(self, objects: list[Path], exports: list[str], *, over_rewound: bool) -> Path:
        """Link `objects` into a library, which offers the functions `exports`.

        Of the wheel, it depends on the top library alone, which keeps the wheel's own symbol order.
        Linking to the libraries under it would promote their AVX-512 copies of inline functions,
        which crash other processors.
        """
        place, library = os.path.split(self._config.library)
        needed = [REWOUND_LIBRARY, library] if over_rewound else [library]
        search_path = f"-Wl,-rpath,$ORIGIN:$ORIGIN/../{SITE}/{place}"
        name = self.library_name(objects, exports, over_rewound=over_rewound)
        with self._linked(objects, exports, needed, search_path) as linked:
            return self._store.put(name, linked)

    def link_in_place(self, objects: list[Path], exports: list[str], paths: set[str]) -> Path:
        """Link a library that takes the name of the wheel's, and loads that one under itself.

        An agent may read it, so it names none of the `paths` that it was compiled from.
        """
        needed = [os.path.basename(set_aside(self._config.library))]
        with self._linked(objects, exports, needed, "-Wl,-rpath,$ORIGIN", "-s") as linked:
            data = linked.read_bytes()
            for path in sorted(map(os.fsencode, paths), key=len, reverse=True):
                data = data.replace(path, b"?".ljust(len(path), b"\0"))
            linked.write_bytes(data)
            return self._store.put(content_hash(".so", self.library_name(objects, exports)), linked)

    def standalone_library(self, source: str) -> Path:
        """The library of one text of C++, which needs nothing of the wheel."""
        name = content_hash(".so", self.identity, source)
        cached = self._store.get(name)
        if cached:
            return cached
        with self._folder({"source.cc": File.of(source)}) as folder:
            self._run(folder, "-shared", "-fPIC", "-pipe", "source.cc", "-o", _OUT)
            return self._store.put(name, folder / _OUT)

    @contextlib.contextmanager
    def _linked(
        self, objects: list[Path], exports: list[str], needed: list[str], *options: str
    ) -> Iterator[Path]:
        """A temporary library of `objects`, which loads the `needed` ones in that order."""
        names = "; ".join(["graft_watch", *self._config.exports, *exports])
        files = {
            "exports": File.of(f"{{ global: {names}; local: *; }};"),
            "watch.cc": File.of(_WATCH),
        }
        with self._folder(files) as folder:
            # Empty libraries of those names serve, where reading the real ones takes seconds.
            empty = ("-shared", "-nostdlib", "-x", "assembler", os.devnull)
            for library in needed:
                self._run(folder, *empty, f"-Wl,-soname,{library}", "-o", library)
            self._run(
                folder,
                *("-shared", "-fPIC", "watch.cc", *map(str, objects), "-o", _OUT),
                *("-Wl,--no-as-needed", *needed, "-Wl,--as-needed"),
                *("-Wl,--version-script=exports", *options),
            )
            yield folder / _OUT

    @contextlib.contextmanager
    def _folder(self, inputs: Inputs) -> Iterator[Path]:
        """A temporary folder to run g++ in, with `inputs`, the stub headers and the wheel."""
        common = "".join(
            f"#if __has_include(<{header}>)\n#include <{header}>\n#endif\n"
            for header in self._config.precompile
        )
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
        seconds = self._clock.left(COMPILE_SECONDS) + 0.01  # to `timeout`, 0 means no limit
        limits = f"ulimit -S -c 0 -t {COMPILE_CPU_SECONDS}; exec timeout -sKILL {seconds:.2f}"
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
