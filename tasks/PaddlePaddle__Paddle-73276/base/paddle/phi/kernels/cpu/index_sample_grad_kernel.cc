#include "paddle/phi/kernels/index_sample_grad_kernel.h"

#include <algorithm>

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"

namespace phi {
namespace {

// x_grad[i][index[i][j]] += out_grad[i][j]
template <typename T, typename IndexT>
void AddToRows(const CPUContext& ctx,
               const DenseTensor& index,
               const DenseTensor& out_grad,
               DenseTensor* x_grad) {
  const int64_t width = x_grad->dims()[1];
  const int64_t samples = index.dims()[1];
  const T* terms = out_grad.data<T>();
  const IndexT* columns = index.data<IndexT>();
  T* sums = ctx.Alloc<T>(x_grad);
  std::fill_n(sums, x_grad->numel(), static_cast<T>(0));

  for (int64_t n = 0; n < index.numel(); ++n) {
    const int64_t column = columns[n];
    PADDLE_ENFORCE_EQ(
        column >= 0 && column < width,
        true,
        common::errors::InvalidArgument(
            "index_sample needs indices in [0, %d), but got %d.",
            width,
            column));
    sums[n / samples * width + column] += terms[n];
  }
}

}  // namespace

template <typename T, typename Context>
void IndexSampleGradKernel(const Context& ctx,
                           const DenseTensor& x,
                           const DenseTensor& index,
                           const DenseTensor& out_grad,
                           DenseTensor* in_grad) {
  if (index.dtype() == DataType::INT32) {
    AddToRows<T, int32_t>(ctx, index, out_grad, in_grad);
  } else if (index.dtype() == DataType::INT64) {
    AddToRows<T, int64_t>(ctx, index, out_grad, in_grad);
  } else {
    PADDLE_THROW(common::errors::InvalidArgument(
        "index_sample needs an int32 or int64 index, but got %s.",
        DataTypeToString(index.dtype())));
  }
}

}  // namespace phi

PD_REGISTER_KERNEL(index_sample_grad,
                   CPU,
                   ALL_LAYOUT,
                   phi::IndexSampleGradKernel,
                   float,
                   double,
                   int,
                   int64_t,
                   phi::dtype::complex<float>,
                   phi::dtype::complex<double>) {}
