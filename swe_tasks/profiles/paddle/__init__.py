"""PaddlePaddle. docs/reference/graft.md gives the reasons for the graft's settings."""

from datetime import date
from pathlib import Path

from swe_tasks.harness.contract.job import GraftConfig, ProjectConfig
from swe_tasks.profiles.profile import Licence, Profile

_SHIMS = Path(__file__).parent / "shims"
_OTHER_BACKENDS = "gpu|gpudnn|kps|xpu|onednn|custom|cutlass|spmd_rules"
_COMMON_HEADERS = [
    "paddle/phi/backends/cpu/cpu_context.h",
    "paddle/phi/core/kernel_registry.h",
    "paddle/phi/core/infermeta_utils.h",
]

PADDLE = Profile(
    repo="PaddlePaddle/Paddle",
    url="https://github.com/PaddlePaddle/Paddle",
    licence=Licence(
        tag="apache-2.0",
        credit="PaddlePaddle, Copyright (c) PaddlePaddle Authors, under the Apache License 2.0",
    ),
    distributions={
        "paddlepaddle": ("cpu",),
        "paddlepaddle-gpu": ("cpu", "cuda"),
        "paddlepaddle-xpu": ("cpu", "xpu"),
    },
    # Eigen serves grafts alone, but with it here all tasks on a wheel share one environment.
    requires=(
        *("setuptools", "cmeel-eigen>=3.4,<3.5"),
        'numpy<2; python_version < "3.13"',  # the safest, but it has no wheel for 3.13
        'numpy>=2.1,<2.3; python_version >= "3.13"',
    ),
    releases={
        "paddlepaddle==2.6.2": date(2024, 9, 10),
        "paddlepaddle==3.0.0b2": date(2024, 10, 29),
        "paddlepaddle==3.0.0rc0": date(2024, 12, 30),
        "paddlepaddle==3.0.0rc1": date(2025, 1, 20),
        "paddlepaddle==3.0.0": date(2025, 3, 23),
        "paddlepaddle==3.1.0": date(2025, 6, 25),
        "paddlepaddle==3.1.1": date(2025, 8, 8),
        "paddlepaddle==3.2.0": date(2025, 9, 5),
        "paddlepaddle==3.2.1": date(2025, 10, 28),
        "paddlepaddle==3.2.2": date(2025, 11, 11),
        "paddlepaddle==3.3.0": date(2026, 1, 7),
        "paddlepaddle==3.3.1": date(2026, 3, 24),
    },
    cannot_graft=("paddlepaddle==2.6.2",),
    test_packages={
        **{name: name for name in ("numpy", "setuptools", "scipy", "parameterized", "hypothesis")},
        "yaml": "pyyaml",
    },
    device_sources={"cuda": r"\.(cu|cuh|cu\.h|kps)$|/(gpu|gpudnn)/", "xpu": r"\.xpu$|/xpu/"},
    generator_inputs=r"\.yaml$",
    # Compiled tests, and what only Paddle's compiler runs, which the CPU wheels leave out.
    idle_sources=r"_test\.cc$|^paddle/cinn/|/infer_symbolic_shape/",
    place_of_error=r"\(at \S*?(paddle/phi/[\w/]+\.\w+):\d+\)",
    runs_files_as_scripts=True,
    first_timeout=600,  # a gradient check runs a kernel twice for each element of its input
    project=ProjectConfig(
        layout={"python/paddle": "paddle", "paddle": "paddle/include/paddle"},
        compiled=(
            r"\.(c|cc|cpp|h|hpp|inl|inc|cu|cuh|kps|xpu|proto|cmake|in)$|CMakeLists\.txt$"
            r"|^paddle/.*\.(yaml|py|j2)$"  # operator definitions, and their code generators
        ),
        import_paths=["test/legacy_test", "test"],
        preload="paddle",
        warm_modules=[
            *("numpy", "numpy.testing", "numpy.typing", "httpx", "opt_einsum", "decorator"),
            *("PIL.ImageOps", "PIL.ImageEnhance", "logging.handlers", "http.server", "tarfile"),
            *("google.protobuf.text_format", "google.protobuf.descriptor_pb2"),
            *("setuptools.command.build_ext", "setuptools.command.easy_install"),
        ],
        warm_library="paddle/base/libpaddle.so",
        pytest_args=["-p", "no:anyio"],  # comes with httpx, and is slow to load
        graft=GraftConfig(
            units=rf"paddle/phi/(kernels|infermeta)/(?!(.*/)?({_OTHER_BACKENDS})/).*(?<!_test)\.cc",
            headers=r"\.(h|hpp|inl)$",
            library="paddle/base/libpaddle.so",
            include=["paddle/include", "paddle/include/third_party", "cmeel.prefix/include/eigen3"],
            flags=["-std=c++17", "-DNDEBUG", "-DPADDLE_USE_OPENBLAS"],
            shims={
                path.relative_to(_SHIMS).as_posix(): path.read_text()
                for path in sorted(_SHIMS.rglob("*.h"))
            },
            precompile=[*_COMMON_HEADERS, "unsupported/Eigen/CXX11/Tensor"],
            exports=["_ZN3phi*InferMeta*", "_ZN3phi*KernelI*"],
            must_keep=r"TouchKernelSymbolFor_|^_ZN3phi.*InferMeta",
            entry_libraries=["paddle/base/libpaddle.so*", "paddle/libs/libphi*.so"],
            # A kernel goes by its name without `Kernel`, which some macros add.
            entry_symbol=(
                r"(?:phi::KernelImpl<.*&\(?)?(?:\w+ )?phi::(?:[a-z_]+::)?"
                r"([A-Z]\w*?)(?:Kernel|(?<=InferMeta))[<(]"
            ),
            entry_source=r"\bvoid\s+([A-Z]\w*?)(?:Kernel)?\(|\b([A-Z]\w*?)(?:Kernel)?\s*[,)]",
            kernel_headers=rf"paddle/phi/kernels/(?!(.*/)?({_OTHER_BACKENDS}|funcs)/).*\.h",
            kernel_definition=r"\bvoid\s+([A-Z]\w*)\([^;{}]*\)\s*\{",
            kernel_symbol=(
                r"phi::KernelImpl<(?P<type>void \(\*\)\(phi::CPUContext const&.*?\)), &\(void "
                r"(?P<namespace>phi(?:::[a-z_]+)*)::(?P<name>\w+)(?P<arguments><.*?>)"
                r"\(phi::CPUContext const&.*>::Compute\(phi::KernelContext\*\)"
            ),
            kernel_instance=(
                r"template struct phi::KernelImpl<\g<type>, &\g<namespace>::\g<name>\g<arguments>>;"
            ),
            kernel_prelude=_COMMON_HEADERS,
            kernel_needs={
                "paddle/phi/kernels/impl/elementwise_grad_kernel_impl.h": [
                    "paddle/phi/kernels/cpu/elementwise_grad.h"
                ],
            },
            own_symbols=["_ZN3phi", "_ZNK3phi"],
        ),
    ),
)
