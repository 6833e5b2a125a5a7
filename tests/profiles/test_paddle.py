"""What a graft of upstream's own C++ needs."""

import uuid

import pytest

from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.pipeline.verify.one import VerifyOptions, verify_task
from swe_tasks.task.folder import Task

pytestmark = pytest.mark.paddle

GRAFT = '[snapshot]\nwheel = "paddlepaddle==3.1.0"\n[runtime]\nbuild = "graft"\n'
KERNEL = "paddle/phi/kernels/cpu/mv_kernel.cc"
DOUBLED = """\
#include "glog/logging.h"
#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/funcs/blas/blas.h"

namespace phi {
template <typename T, typename Context>
void Product(const Context& context, const DenseTensor& x, const DenseTensor& v, DenseTensor* out) {
  const T scale = 2;
  DCHECK_EQ(x.dims().size(), 0) << "as in a release build, this is not checked";
  funcs::GetBlas<Context, T>(context).GEMV(
      false, x.dims()[0], x.dims()[1], scale, x.data<T>(), v.data<T>(), T(0),
      context.template Alloc<T>(out));
}
}  // namespace phi

PD_REGISTER_KERNEL(mv, CPU, ALL_LAYOUT, phi::Product, float) {}
"""
TESTS = """
    import paddle

    def product(vector):
        return paddle.mv(paddle.to_tensor([[1.0, 2], [3, 4]]), paddle.to_tensor(vector)).tolist()

    def test_zero():
        assert product([0.0, 0]) == [0, 0]

    def test_values():
        assert product([1.0, 10]) == [21, 43]
"""


def test_a_kernel_that_calls_blas_and_glog_beside_its_gtest(make_task, verify):
    task = make_task(
        base={KERNEL: DOUBLED},
        solution={
            KERNEL: DOUBLED.replace("scale = 2", "scale = 1"),
            KERNEL.replace(".cc", "_test.cc"): "#include <gtest/gtest.h>\n",
        },
        tests={"test/test_mv.py": TESTS},
        toml=GRAFT,
    )
    result = verify(task, repeat=1)
    assert (result.verdict, result.fail_to_pass) == ("valid", ["test/test_mv.py::test_values"])


def test_the_wheel_serves_no_dtype_that_a_registration_lacks(make_task, verify):
    right = DOUBLED.replace("scale = 2", "scale = 1")
    wide = """
    def test_double():
        ones = paddle.ones([2, 2], "float64")
        assert paddle.mv(ones, ones[0]).tolist() == [2, 2]
    """
    task = make_task(
        base={KERNEL: right},
        solution={KERNEL: right.replace("float)", "float, double)")},
        tests={"test/test_mv.py": TESTS + wide},
        toml=GRAFT,
    )
    result = verify(task, repeat=1)
    assert (result.verdict, result.fail_to_pass) == ("valid", ["test/test_mv.py::test_double"])


def test_the_first_compile_error_ends_the_build(make_task):
    units = {KERNEL.replace("mv", f"u{n}"): f"#error {uuid.uuid4()}\n" for n in range(12)}
    task, said = make_task(solution=units, toml=GRAFT), []
    with Session("local", 1, lambda _, text: said.append(text)) as session:
        result = verify_task(Task(task), session, VerifyOptions(use_cache=False))
    assert result.reasons[0].code == "build-failed"
    assert 0 < sum(text.startswith("compiling") for text in said) < len(units)
