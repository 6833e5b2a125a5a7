"""A small imitation of Paddle: its layout, a registry of kernels, and wheels that g++ builds.

Each kernel takes a size and returns a number. The fix makes `area` and `count` accept the size 0.
"""

import hashlib
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from tests.support import write_files
from tests.support.clones import Clone

AREA = "paddle/phi/kernels/cpu/area_kernel.cc"
SIZES = "paddle/phi/kernels/funcs/sizes.h"
MODULE = "python/paddle/shapes.py"
TEST = "test/legacy_test/test_shapes.py"
BINDINGS = "paddle/fluid/pybind/pybind.cc"

_REGISTRY = """\
#pragma once
#include <map>
#include <string>
#include <tuple>
namespace phi {
enum class Backend { CPU };
enum class DataLayout { ALL_LAYOUT };
enum class DataType { INT64, NUM_DATA_TYPES };
using KernelKey = std::tuple<Backend, DataLayout, DataType>;
struct KernelFactory {
  static KernelFactory& Instance();
  auto& kernels() { return all; }
  std::map<std::string, std::map<KernelKey, long (*)(long)>> all;
};
}
#define PD_REGISTER_KERNEL(name, function) \\
  int TouchKernelSymbolFor_##name() { return 0; } \\
  static bool registered = (phi::KernelFactory::Instance().kernels()[#name][{}] = function<long>);
"""
_BINDINGS = f"""\
#include "paddle/phi/core/kernel_registry.h"
#include "{SIZES}"
phi::KernelFactory& phi::KernelFactory::Instance() {{ static KernelFactory one; return one; }}
extern "C" long call(const char* name, long size) {{
  return phi::KernelFactory::Instance().kernels()[name][{{}}](size);
}}
extern "C" long padded(long size) {{ return phi::funcs::Padded(size); }}
"""
_SIZES = """\
#pragma once
namespace phi::funcs {
inline long Padded(long size) {
  return size + 1;
}
constexpr long kLeast = 1;
}
"""
_PACKAGE = """\
import ctypes, os
library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "base/libpaddle.so"))
library.call.restype = library.padded.restype = ctypes.c_long
def call(name, size):
    result = library.call(name.encode(), ctypes.c_long(size))
    if result == -1:
        raise ValueError(f"{name} is empty (at /paddle/paddle/phi/kernels/cpu/{name}_kernel.cc:5)")
    return result
from .shapes import describe
"""
OLD_TESTS = """\
import unittest
import paddle

class Shapes(unittest.TestCase):
    def test_old(self):
        self.assertEqual(paddle.call("area", 3), 9)

# More tests.

if __name__ == "__main__":
    unittest.main()
"""


def kernel(name, result, header=""):
    return (
        '#include "paddle/phi/core/kernel_registry.h"\n'
        + (f'#include "{header}"\n' if header else "")
        + f"namespace phi {{\ntemplate <typename T>\nT {name.title()}Kernel(T size) {{\n"
        + f"  return {result};\n}}\n}}\nPD_REGISTER_KERNEL({name}, phi::{name.title()}Kernel)\n"
    )


def kernel_path(name):
    return f"paddle/phi/kernels/cpu/{name}_kernel.cc"


def with_test(*checks):
    """The test file, with a new test that asserts each of `checks`."""
    body = "".join(f"        assert {check}\n" for check in checks)
    new = f"class Empty(unittest.TestCase):\n    def test_new(self):\n{body}"
    return {TEST: OLD_TESTS.replace("# More tests.\n", new)}


BEFORE = {
    "paddle/phi/backends/cpu/cpu_context.h": "",
    "paddle/phi/core/infermeta_utils.h": "",
    "paddle/phi/core/kernel_registry.h": _REGISTRY,
    BINDINGS: _BINDINGS,
    SIZES: _SIZES,
    AREA: kernel("area", "size == 0 ? -1 : size * size"),
    kernel_path("sizes"): kernel("sizes", "funcs::Padded(size)", SIZES),
    **{
        kernel_path(name): kernel(name, "size < funcs::kLeast ? -1 : size", SIZES)
        for name in ("count", "depth", "height", "width")
    },
    "python/paddle/__init__.py": _PACKAGE,
    MODULE: "def describe(size):\n    return 'some'\n",
    TEST: OLD_TESTS,
}
KERNEL_FIX = {AREA: kernel("area", "size * size")}
PYTHON_FIX = {MODULE: "def describe(size):\n    return 'some' if size else 'nothing at all'\n"}
HEADER_FIX = {SIZES: _SIZES.replace("kLeast = 1", "kLeast = 0 /* nothing at all */")}
FIX = {**KERNEL_FIX, **PYTHON_FIX, **HEADER_FIX}
CHECKS = (
    "paddle.call('area', 0) == 0",
    "paddle.describe(0) != 'some'",
    "paddle.call('count', 0) == 0",
)


def make_clone(folder, fix, start=None, message="Support 0-size shapes (#7)"):
    """A clone of the imitation with the files `start`, whose last commit is `fix`."""
    no_stats = dict.fromkeys(["stats.py", "tests/test_stats.py"])
    clone = Clone(folder, {**no_stats, **BEFORE, **(start or {})})
    clone.commit(message, fix)
    return clone


def build_wheel(folder, changes=None, version="9.0.0"):
    """Build the imitation with `changes`, and return the wheel's path."""
    wheel = Path(folder, f"paddlepaddle-{version}-py3-none-any.whl")
    wheel.parent.mkdir(parents=True, exist_ok=True)
    files = tuple(sorted({**BEFORE, **(changes or {})}.items()))
    members = {"paddle/base/libpaddle.so": _library(files)}
    for path, text in files:
        if path.startswith("python/"):
            members[path.removeprefix("python/")] = text
        elif path.endswith(".h"):
            members[f"paddle/include/{path}"] = text
    info = f"paddlepaddle-{version}.dist-info"
    members[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: paddlepaddle\nVersion: {version}"
    members[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true"
    members[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*members, f"{info}/RECORD"])
    with ZipFile(wheel, "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), content)  # without a time, so its hash stays
    return wheel


def runtime_table(wheel, build="graft"):
    """The [runtime] of a task on a wheel that `build_wheel` has made."""
    return (
        f'[runtime]\nbuild = "{build}"\nwheel = "paddlepaddle=={wheel.name.split("-")[1]}"\n'
        f'wheel_source = "{wheel}"\n'
        f'wheel_sha256 = "{hashlib.sha256(wheel.read_bytes()).hexdigest()}"\n'
    )


@cache
def _library(files):
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder, dict(files))
        # One unit, with each source's registration under a name of its own.
        units = [path for path, _ in files if path.endswith(".cc")]
        text = "".join(
            f'#define registered r{number}\n#include "{unit}"\n#undef registered\n'
            for number, unit in enumerate(units)
        )
        command = ["g++", "-std=c++17", "-shared", "-fPIC", "-I.", "-xc++", "-", "-o", "out"]
        subprocess.run(command, cwd=folder, input=text.encode(), check=True)
        return Path(folder, "out").read_bytes()
