#include "paddle/phi/kernels/as_complex_kernel.h"

#include "paddle/common/flags.h"
#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/common/type_traits.h"
#include "paddle/phi/core/kernel_registry.h"

COMMON_DECLARE_bool(use_stride_kernel);

namespace phi {

// Views each (real, imaginary) pair in the last dimension as one number.
template <typename T, typename Context>
void AsComplexStridedKernel(const Context& dev_ctx,
                            const DenseTensor& x,
                            DenseTensor* out) {
  PADDLE_ENFORCE_EQ(
      FLAGS_use_stride_kernel,
      true,
      common::errors::Fatal("A strided kernel was called although "
                            "FLAGS_use_stride_kernel is off."));

  const int pair_axis = x.dims().size() - 1;
  PADDLE_ENFORCE_EQ(
      x.strides()[pair_axis],
      1,
      common::errors::InvalidArgument(
          "as_complex needs a last dimension of stride 1, but its stride is "
          "%d. Call x.contiguous() first.",
          x.strides()[pair_axis]));

  // Strides count elements, and a complex element is two real ones wide.
  DDim strides = common::slice_ddim(x.strides(), 0, pair_axis);
  for (int axis = 0; axis < pair_axis; ++axis) {
    strides[axis] /= 2;
  }

  out->set_strides(strides);
  out->set_type(dtype::ToComplex(x.dtype()));
  out->set_offset(x.offset());
  out->ResetHolder(x.Holder());
  out->ShareInplaceVersionCounterWith(x);
}

}  // namespace phi

PD_REGISTER_KERNEL(
    as_complex, CPU, STRIDED, phi::AsComplexStridedKernel, float, double) {
  kernel->OutputAt(0).SetDataType(phi::dtype::ToComplex(kernel_key.dtype()));
}
