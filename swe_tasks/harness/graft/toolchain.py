"""Calls of g++ and binutils, with their products cached by content."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ..job import File, GraftRecipe
from ..limits import COMPILE_CPU_SECONDS, COMPILE_SECONDS, DETAIL_CHARACTERS
from ..records import RefusedError
from ..store import Store, content_name
from .plan import Inputs

_COMMON = "common.h"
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


@cache
def compiler_version() -> str:
    if not shutil.which("g++"):
        raise FileNotFoundError(
            "a graft needs g++, which is not on the PATH. Install it (on Debian: apt-get install "
            "g++), or use --runner docker."
        )
    return subprocess.check_output(["g++", "--version"], text=True).splitlines()[0]


def symbols(binary: Path) -> dict[str, tuple[str, int]]:
    """The functions that `binary` defines, each with nm's letter for it and its address."""
    table = subprocess.check_output(["nm", "--defined-only", str(binary)], text=True)
    rows = (line.split(maxsplit=2) for line in table.splitlines())
    return {name: (kind, int(address, 16)) for address, kind, name in rows if kind in "TtW"}


def demangle(text: str) -> str:
    return subprocess.check_output(["c++filt"], input=text, text=True).strip()


class Toolchain:
    def __init__(self, recipe: GraftRecipe, site: Path, store: Store) -> None:
        self._recipe = recipe
        self._site = site
        self._store = store
        # Relative paths keep objects and messages the same in every sandbox.
        self._flags = [
            *("-fPIC", "-O0", "-w", "-pipe", "-fmax-errors=5", *recipe.flags),
            *("-I.shims", "-I.", *(f"-I.site/{folder}" for folder in recipe.include)),
            "-finstrument-functions",
            "-finstrument-functions-exclude-file-list=.site/,.shims/,/usr/,/include/c++/",
        ]
        self.identity = content_name("", compiler_version(), self._flags, vars(recipe), _WATCH)

    def object_name(self, unit: str, inputs: Inputs) -> str:
        return content_name(".o", self.identity, unit, inputs)

    def precompile(self) -> Path:
        """The headers that nearly every unit includes, compiled once for each wheel."""
        name = content_name(".gch", self.identity)
        if cached := self._store.get(name):
            return cached
        self._store.say("precompiling headers")
        with self._folder({}) as folder:
            self._run(folder, *self._flags, "-x", "c++-header", f".shims/{_COMMON}", "-o", ".out")
            return self._store.put(name, folder / ".out")

    def compile(self, unit: str, inputs: Inputs, precompiled: Path | None) -> Path:
        self._store.say(f"compiling {os.path.basename(unit)}")
        with self._folder(inputs) as folder:
            call = [*self._flags, "-c", unit, "-o", ".out"]
            if precompiled:
                (folder / f".shims/{_COMMON}.gch").symlink_to(precompiled)
                # They may clash with the unit. Only a plain compile is to be believed on that.
                with contextlib.suppress(RefusedError):
                    self._run(folder, "-include", f".shims/{_COMMON}", *call)
            if not (folder / ".out").exists():
                self._run(folder, *call)
            return self._store.put(self.object_name(unit, inputs), folder / ".out")

    def link(self, name: str, objects: list[Path], exports: list[str]) -> Path:
        """Link to the wheel's top library alone, which keeps the wheel's own symbol order.

        Linking to the libraries under it would promote their AVX-512 copies of inline functions,
        which crash other processors.
        """
        place, library = os.path.split(self._recipe.library)
        names = "; ".join(["graft_watch", *self._recipe.exports, *exports])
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
                *("-shared", "-fPIC", "watch.cc", *map(str, objects), "-o", ".out"),
                *("-Wl,--no-as-needed", library, "-Wl,--as-needed"),
                *(f"-Wl,-rpath,$ORIGIN/../site/{place}", "-Wl,--version-script=exports"),
            )
            return self._store.put(name, folder / ".out")

    @contextlib.contextmanager
    def _folder(self, inputs: Inputs) -> Iterator[Path]:
        common = "".join(f"#include <{header}>\n" for header in self._recipe.precompile)
        shims = {**self._recipe.shims, _COMMON: common}
        files = {**inputs, **{f".shims/{name}": File.of(text) for name, text in shims.items()}}
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for path, file in files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(file.data)
            (folder / ".site").symlink_to(self._site)
            yield folder

    def _run(self, folder: Path, *arguments: str) -> None:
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
        if fault := _MACHINE_FAULT.search(log):
            raise OSError(f"g++ failed: {fault.group()}. Check the memory and the disk.")
        errors = [m.group().removeprefix("./") for m in _ERROR.finditer(log)]
        message = "\n".join(errors[:5])[:DETAIL_CHARACTERS]
        raise RefusedError("build-failed", message or f"g++ failed: {log[-500:]}", log)
