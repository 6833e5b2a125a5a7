#include "paddle/phi/kernels/index_sample_kernel.h"

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"

namespace phi {
namespace {

// out[i][j] = x[i][index[i][j]]
template <typename T, typename IndexT>
void SampleRows(const CPUContext& ctx,
                const DenseTensor& x,
                const DenseTensor& index,
                DenseTensor* out) {
  const int64_t width = x.dims()[1];
  const int64_t samples = index.dims()[1];
  const T* values = x.data<T>();
  const IndexT* columns = index.data<IndexT>();
  T* picked = ctx.Alloc<T>(out);

  for (int64_t n = 0; n < index.numel(); ++n) {
    const int64_t column = columns[n];
    PADDLE_ENFORCE_EQ(
        column >= 0 && column < width,
        true,
        common::errors::InvalidArgument(
            "index_sample needs indices in [0, %d), but got %d.",
            width,
            column));
    picked[n] = values[n / samples * width + column];
  }
  out->Resize({x.dims()[0], samples});
}

}  // namespace

template <typename T, typename Context>
void IndexSampleKernel(const Context& ctx,
                       const DenseTensor& x,
                       const DenseTensor& index,
                       DenseTensor* out) {
  if (index.dtype() == DataType::INT32) {
    SampleRows<T, int32_t>(ctx, x, index, out);
  } else if (index.dtype() == DataType::INT64) {
    SampleRows<T, int64_t>(ctx, x, index, out);
  } else {
    PADDLE_THROW(common::errors::InvalidArgument(
        "index_sample needs an int32 or int64 index, but got %s.",
        DataTypeToString(index.dtype())));
  }
}

}  // namespace phi

PD_REGISTER_KERNEL(index_sample,
                   CPU,
                   ALL_LAYOUT,
                   phi::IndexSampleKernel,
                   float,
                   double,
                   int,
                   int64_t,
                   phi::dtype::complex<float>,
                   phi::dtype::complex<double>) {}
