#include "paddle/phi/kernels/nanmedian_kernel.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/funcs/nanmedian_utils.h"

namespace phi {

// `medians` tells the backward pass where each result came from: two positions
// per result in mode "avg", one in mode "min", and -1 where all were NaN.
template <typename T, typename Context>
void NanmedianKernel(const Context& dev_ctx,
                     const DenseTensor& x,
                     const IntArray& axes,
                     bool keep_dim,
                     const std::string& mode,
                     DenseTensor* out,
                     DenseTensor* medians) {
  // Lay x out with one row per result.
  DenseTensor rows;
  if (axes.size() == 0 || x.dims().size() <= 1) {
    rows = x;
    rows.Resize({x.numel()});
  } else {
    funcs::PreprocessMedianKernel<T, Context>(dev_ctx, x, axes, &rows);
  }
  const int64_t width = rows.dims()[rows.dims().size() - 1];
  PADDLE_ENFORCE_NE(width,
                    0,
                    common::errors::InvalidArgument(
                        "nanmedian got an x of shape [%s].", x.dims()));
  const int64_t row_count = rows.numel() / width;

  const bool average = mode == "avg";
  T* values = dev_ctx.template Alloc<T>(out);
  int64_t* positions = dev_ctx.template Alloc<int64_t>(medians);

  std::vector<int64_t> order;
  for (int64_t r = 0; r < row_count; ++r) {
    const T* row = rows.data<T>() + r * width;
    order.clear();
    for (int64_t i = 0; i < width; ++i) {
      if (row[i] == row[i]) order.push_back(i);
    }
    std::stable_sort(order.begin(), order.end(), [row](int64_t a, int64_t b) {
      return row[a] < row[b];
    });

    int64_t low = -1;
    int64_t high = -1;
    if (order.empty()) {
      values[r] = std::numeric_limits<T>::quiet_NaN();
    } else {
      low = order[(order.size() - 1) / 2];
      high = order[order.size() / 2];
      values[r] =
          average && low != high ? (row[low] + row[high]) / 2 : row[low];
    }
    if (average) {
      positions[2 * r] = low;
      positions[2 * r + 1] = high;
    } else {
      positions[r] = low;
    }
  }
}

}  // namespace phi

PD_REGISTER_KERNEL(nanmedian,
                   CPU,
                   ALL_LAYOUT,
                   phi::NanmedianKernel,
                   float,
                   double,
                   int,
                   int64_t) {
  kernel->OutputAt(1).SetDataType(phi::DataType::INT64);
}
