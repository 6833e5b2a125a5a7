#include "paddle/phi/kernels/nanmedian_grad_kernel.h"

#include <algorithm>

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/funcs/nanmedian_utils.h"

namespace phi {
namespace {

// Hands each result's gradient to the one or two elements it was made from.
template <typename T>
void SpreadOverRows(const DenseTensor& median_index,
                    const DenseTensor& out_grad,
                    bool average,
                    int64_t width,
                    DenseTensor* rows_grad) {
  std::fill_n(rows_grad->data<T>(), rows_grad->numel(), T{0});
  const int64_t* positions = median_index.data<int64_t>();
  for (int64_t r = 0; r < out_grad.numel(); ++r) {
    const int64_t low = positions[average ? 2 * r : r];
    const int64_t high = average ? positions[2 * r + 1] : low;
    if (low < 0) continue;
    const T grad = out_grad.data<T>()[r];
    T* row = rows_grad->data<T>() + r * width;
    row[low] = row[high] = low == high ? grad : grad / 2;
  }
}

}  // namespace

template <typename T, typename Context>
void NanmedianGradKernel(const Context& dev_ctx,
                         const DenseTensor& x,
                         const DenseTensor& median_index,
                         const DenseTensor& out_grad,
                         const IntArray& axes,
                         bool keep_dim,
                         const std::string& mode,
                         DenseTensor* x_grad) {
  const bool average = mode == "avg";
  dev_ctx.template Alloc<T>(x_grad);
  if (axes.size() == 0 || x.dims().size() <= 1) {
    SpreadOverRows<T>(median_index, out_grad, average, x.numel(), x_grad);
    return;
  }

  // Work with one row per result, as the forward pass does.
  DenseTensor rows_grad;
  funcs::PreprocessMedianKernel<T, Context>(dev_ctx, x, axes, &rows_grad);
  const int64_t width = rows_grad.dims()[rows_grad.dims().size() - 1];
  SpreadOverRows<T>(median_index, out_grad, average, width, &rows_grad);
  rows_grad.Resize(x.dims());
  funcs::PostprocessMedianGradKernel<T, Context>(
      dev_ctx, &rows_grad, axes, x_grad);
}

}  // namespace phi

PD_REGISTER_KERNEL(nanmedian_grad,
                   CPU,
                   ALL_LAYOUT,
                   phi::NanmedianGradKernel,
                   float,
                   double,
                   int,
                   int64_t) {}
