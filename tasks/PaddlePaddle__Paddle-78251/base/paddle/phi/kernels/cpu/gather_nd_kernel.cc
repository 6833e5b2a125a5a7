#include "paddle/phi/kernels/gather_nd_kernel.h"

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/funcs/gather.h"

namespace phi {

template <typename T, typename Context>
void GatherNdKernel(const Context& dev_ctx,
                    const DenseTensor& x,
                    const DenseTensor& index,
                    DenseTensor* out) {
  dev_ctx.template Alloc<T>(out);
  if (x.numel() == 0 || out->numel() == 0) return;

  if (index.dtype() == DataType::INT32) {
    funcs::CPUGatherNd<T, int32_t>(dev_ctx, x, index, out);
  } else if (index.dtype() == DataType::INT64) {
    funcs::CPUGatherNd<T, int64_t>(dev_ctx, x, index, out);
  } else {
    PADDLE_THROW(common::errors::InvalidArgument(
        "Indices must be int32 or int64, but got %s.",
        DataTypeToString(index.dtype())));
  }
}

}  // namespace phi

PD_REGISTER_KERNEL(gather_nd,
                   CPU,
                   ALL_LAYOUT,
                   phi::GatherNdKernel,
                   bool,
                   float,
                   double,
                   int,
                   int8_t,
                   int64_t,
                   int16_t,
                   uint8_t,
                   phi::complex64,
                   phi::complex128) {}
