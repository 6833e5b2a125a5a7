#include "paddle/phi/kernels/index_elementwise_get_kernel.h"

#include <vector>

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"

namespace phi {
namespace {

// The position in x, in elements, of the result's n-th element.
//
// The result has the shape `dims`. A step along one of its axes moves by
// `strides` elements in x, which is 0 for the axes that the indices supply.
// index[i] selects along an axis of x that has index_dims[i] entries,
// index_strides[i] bytes apart. After those lengths, index_dims holds for each
// index a -1 and then its shape, padded with ones to the result's rank.
int64_t Locate(int64_t n,
               const std::vector<int64_t>& dims,
               const std::vector<int64_t>& strides,
               const std::vector<const DenseTensor*>& index,
               const std::vector<int64_t>& index_dims,
               const std::vector<int64_t>& index_strides,
               int64_t element_size) {
  const int64_t* shape = index_dims.data() + index.size() + 1;
  int64_t position = 0;
  int64_t entry = 0;
  int64_t entry_stride = 1;
  for (int axis = static_cast<int>(dims.size()) - 1; axis >= 0; --axis) {
    const int64_t step = n % dims[axis];
    n /= dims[axis];
    position += step * strides[axis];
    entry += step % shape[axis] * entry_stride;
    entry_stride *= shape[axis];
  }
  for (size_t i = 0; i < index.size(); ++i) {
    int64_t selected = index[i]->data<int64_t>()[entry];
    if (selected < 0) selected += index_dims[i];
    position += selected * index_strides[i] / element_size;
  }
  return position;
}

}  // namespace

template <typename T, typename Context>
void IndexElementwiseGetKernel(const Context& dev_ctx,
                               const DenseTensor& x,
                               const std::vector<const DenseTensor*>& index,
                               const std::vector<int64_t>& input_dims,
                               const std::vector<int64_t>& input_strides,
                               const std::vector<int64_t>& index_dims,
                               const std::vector<int64_t>& index_strides,
                               const int64_t slice_offset,
                               const bool accumulate,
                               const bool is_combined,
                               DenseTensor* out) {
  PADDLE_ENFORCE_EQ(
      index[0]->dtype(),
      DataType::INT64,
      common::errors::InvalidArgument("Indices must be int64, but got %s.",
                                      DataTypeToString(index[0]->dtype())));

  out->Resize(common::make_ddim(input_dims));
  T* picked = dev_ctx.template Alloc<T>(out);
  if (out->numel() == 0) return;

  // slice_offset is in bytes: it skips what basic slices cut off the front.
  const int64_t size = sizeof(T);
  const T* values = x.data<T>() + slice_offset / size;
  for (int64_t n = 0; n < out->numel(); ++n) {
    const int64_t position = Locate(
        n, input_dims, input_strides, index, index_dims, index_strides, size);
    picked[n] = values[position];
  }
}

}  // namespace phi

PD_REGISTER_KERNEL(index_elementwise_get,
                   CPU,
                   ALL_LAYOUT,
                   phi::IndexElementwiseGetKernel,
                   bool,
                   float,
                   double,
                   int,
                   int8_t,
                   int64_t,
                   int16_t,
                   uint8_t,
                   phi::float16,
                   phi::bfloat16,
                   phi::complex64,
                   phi::complex128) {}
