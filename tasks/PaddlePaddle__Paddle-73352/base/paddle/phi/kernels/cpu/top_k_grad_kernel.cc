#include "paddle/phi/kernels/top_k_grad_kernel.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/funcs/math_function.h"

namespace phi {
namespace {

template <typename T>
DenseTensor SwapWithLastAxis(const CPUContext& dev_ctx,
                             const DenseTensor& in,
                             int axis) {
  const int rank = in.dims().size();
  if (axis == rank - 1) return in;
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order.back());
  DenseTensor out;
  out.Resize(in.dims().transpose(order));
  dev_ctx.Alloc<T>(&out);
  funcs::TransCompute<CPUContext, T>(rank, dev_ctx, in, &out, order);
  return out;
}

}  // namespace

template <typename T, typename Context>
void TopkGradKernel(const Context& dev_ctx,
                    const DenseTensor& x,
                    const DenseTensor& indices,
                    const DenseTensor& out_grad,
                    const Scalar& k_scalar,
                    int axis,
                    bool largest,
                    bool sorted,
                    DenseTensor* x_grad) {
  T* result = dev_ctx.template Alloc<T>(x_grad);
  const int rank = x.dims().size();
  if (rank == 0) {
    *result = *out_grad.data<T>();
    return;
  }
  if (axis < 0) axis += rank;

  // With the axis last, each line of x is one row.
  const DenseTensor grads = SwapWithLastAxis<T>(dev_ctx, out_grad, axis);
  const DenseTensor picks = SwapWithLastAxis<int64_t>(dev_ctx, indices, axis);
  const int64_t width = x.dims()[axis];
  const int64_t k = out_grad.dims()[axis];

  DDim row_dims = grads.dims();
  row_dims[rank - 1] = width;
  DenseTensor rows;
  rows.Resize(row_dims);
  T* spread = dev_ctx.template Alloc<T>(&rows);
  std::fill_n(spread, rows.numel(), T{0});
  for (int64_t n = 0; n < grads.numel(); ++n) {
    spread[n / k * width + picks.data<int64_t>()[n]] = grads.data<T>()[n];
  }

  const DenseTensor restored = SwapWithLastAxis<T>(dev_ctx, rows, axis);
  std::copy_n(restored.data<T>(), restored.numel(), result);
}

}  // namespace phi

PD_REGISTER_KERNEL(topk_grad,
                   CPU,
                   ALL_LAYOUT,
                   phi::TopkGradKernel,
                   float,
                   double,
                   int32_t,
                   int64_t) {}
