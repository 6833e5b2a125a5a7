#include "paddle/phi/kernels/top_k_kernel.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"

namespace phi {
namespace {

// The usual order, with NaN above every number.
template <typename T>
bool Above(T a, T b) {
  return a > b || (a != a && b == b);
}

}  // namespace

// The results always come sorted, which also satisfies sorted = false.
template <typename T, typename Context>
void TopkKernel(const Context& dev_ctx,
                const DenseTensor& x,
                const Scalar& k_scalar,
                int axis,
                bool largest,
                bool sorted,
                DenseTensor* out,
                DenseTensor* indices) {
  const int rank = x.dims().size();
  if (rank == 0) {
    *dev_ctx.template Alloc<T>(out) = *x.data<T>();
    *dev_ctx.template Alloc<int64_t>(indices) = 0;
    return;
  }
  if (axis < 0) axis += rank;

  const int64_t k = k_scalar.to<int64_t>();
  const int64_t width = x.dims()[axis];
  PADDLE_ENFORCE_LE(
      k,
      x.numel(),
      errors::InvalidArgument(
          "topk was asked for %d values, but x holds %d.", k, x.numel()));
  PADDLE_ENFORCE_LE(
      k,
      width,
      errors::InvalidArgument(
          "topk was asked for %d values along an axis of length %d.",
          k,
          width));

  // Shape inference cannot know a k that comes from a tensor.
  if (k_scalar.FromTensor()) {
    DDim out_dims = x.dims();
    out_dims[axis] = k;
    out->Resize(out_dims);
    indices->Resize(out_dims);
  }
  T* values = dev_ctx.template Alloc<T>(out);
  int64_t* positions = dev_ctx.template Alloc<int64_t>(indices);

  int64_t outer = 1;
  int64_t inner = 1;
  for (int d = 0; d < axis; ++d) outer *= x.dims()[d];
  for (int d = axis + 1; d < rank; ++d) inner *= x.dims()[d];

  std::vector<int64_t> order(width);
  for (int64_t o = 0; o < outer; ++o) {
    for (int64_t i = 0; i < inner; ++i) {
      const T* line = x.data<T>() + o * width * inner + i;
      const auto comes_first = [&](int64_t a, int64_t b) {
        if (Above(line[a * inner], line[b * inner])) return largest;
        if (Above(line[b * inner], line[a * inner])) return !largest;
        return a < b;
      };
      std::iota(order.begin(), order.end(), 0);
      std::partial_sort(
          order.begin(), order.begin() + k, order.end(), comes_first);
      for (int64_t j = 0; j < k; ++j) {
        const int64_t at = (o * k + j) * inner + i;
        values[at] = line[order[j] * inner];
        positions[at] = order[j];
      }
    }
  }
}

}  // namespace phi

PD_REGISTER_KERNEL(topk,
                   CPU,
                   ALL_LAYOUT,
                   phi::TopkKernel,
                   float,
                   double,
                   int32_t,
                   int64_t,
                   phi::dtype::float16) {
  kernel->OutputAt(1).SetDataType(phi::DataType::INT64);
}
