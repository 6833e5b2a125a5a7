#include "paddle/phi/kernels/gather_nd_grad_kernel.h"

#include <algorithm>

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"

namespace phi {
namespace {

// x_grad[index[i]] += out_grad[i], where index[i] lists leading coordinates.
template <typename T, typename IndexT>
void AddToSlices(const DenseTensor& index,
                 const DenseTensor& out_grad,
                 DenseTensor* x_grad) {
  const DDim& dims = x_grad->dims();
  const int depth = static_cast<int>(index.dims()[index.dims().size() - 1]);
  int64_t slice_size = 1;
  for (int axis = depth; axis < dims.size(); ++axis) slice_size *= dims[axis];

  const IndexT* coordinates = index.data<IndexT>();
  const T* terms = out_grad.data<T>();
  T* sums = x_grad->data<T>();
  for (int64_t i = 0; i < out_grad.numel() / slice_size; ++i) {
    int64_t slice = 0;
    for (int axis = 0; axis < depth; ++axis) {
      const int64_t coordinate = coordinates[i * depth + axis];
      PADDLE_ENFORCE_EQ(coordinate >= -dims[axis] && coordinate < dims[axis],
                        true,
                        common::errors::OutOfRange(
                            "Index %d is out of bounds for an axis of size %d.",
                            coordinate,
                            dims[axis]));
      slice = slice * dims[axis] + (coordinate + dims[axis]) % dims[axis];
    }
    for (int64_t n = 0; n < slice_size; ++n) {
      sums[slice * slice_size + n] += terms[i * slice_size + n];
    }
  }
}

}  // namespace

template <typename T, typename Context>
void GatherNdGradKernel(const Context& dev_ctx,
                        const DenseTensor& x,
                        const DenseTensor& index,
                        const DenseTensor& out_grad,
                        DenseTensor* x_grad) {
  T* sums = dev_ctx.template Alloc<T>(x_grad);
  std::fill_n(sums, x_grad->numel(), static_cast<T>(0));
  if (out_grad.numel() == 0) return;

  if (index.dtype() == DataType::INT32) {
    AddToSlices<T, int32_t>(index, out_grad, x_grad);
  } else if (index.dtype() == DataType::INT64) {
    AddToSlices<T, int64_t>(index, out_grad, x_grad);
  } else {
    PADDLE_THROW(common::errors::InvalidArgument(
        "Indices must be int32 or int64, but got %s.",
        DataTypeToString(index.dtype())));
  }
}

}  // namespace phi

PD_REGISTER_KERNEL(gather_nd_grad,
                   CPU,
                   ALL_LAYOUT,
                   phi::GatherNdGradKernel,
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
