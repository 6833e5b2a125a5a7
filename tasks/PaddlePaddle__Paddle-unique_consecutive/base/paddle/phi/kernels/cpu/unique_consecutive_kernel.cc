#include "paddle/phi/kernels/unique_consecutive_kernel.h"

#include <cstdint>
#include <limits>

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/core/utils/data_type.h"
#include "paddle/phi/kernels/cpu/unique_consecutive_functor.h"

namespace phi {

template <typename T, typename Context>
void UniqueConsecutiveKernel(const Context& dev_ctx,
                             const DenseTensor& x,
                             bool return_inverse,
                             bool return_counts,
                             const std::vector<int>& axis,
                             DataType dtype,
                             DenseTensor* out,
                             DenseTensor* index,
                             DenseTensor* counts) {
  PADDLE_ENFORCE_EQ(
      dtype != DataType::INT32 ||
          x.numel() <= std::numeric_limits<int32_t>::max(),
      true,
      common::errors::InvalidArgument(
          "int32 cannot index %d elements. Use int64.", x.numel()));

  if (axis.empty()) {
    VisitDataTypeTiny(
        dtype,
        UniqueConsecutiveFlattenedTensorFunctor<Context, T>(
            dev_ctx, x, out, return_inverse, return_counts, index, counts));
    return;
  }
  const int dim = axis[0] < 0 ? axis[0] + x.dims().size() : axis[0];
  VisitDataTypeTiny(
      dtype,
      UniqueConsecutiveDimFunctor<Context, T>(
          dev_ctx, x, out, dim, return_inverse, return_counts, index, counts));
}

}  // namespace phi

PD_REGISTER_KERNEL(unique_consecutive,
                   CPU,
                   ALL_LAYOUT,
                   phi::UniqueConsecutiveKernel,
                   float,
                   double,
                   int32_t,
                   int64_t) {
  kernel->OutputAt(1).SetDataType(phi::DataType::UNDEFINED);
  kernel->OutputAt(2).SetDataType(phi::DataType::UNDEFINED);
}
