#include "paddle/phi/infermeta/binary.h"

#include "paddle/phi/core/enforce.h"

namespace phi {

void IndexSampleInferMeta(const MetaTensor& x,
                          const MetaTensor& y,
                          MetaTensor* out,
                          MetaConfig config) {
  const DDim x_dims = x.dims();
  const DDim index_dims = y.dims();
  PADDLE_ENFORCE_EQ(
      x_dims.size(),
      2,
      common::errors::InvalidArgument(
          "index_sample needs a 2-D x, but its shape is [%s].", x_dims));
  PADDLE_ENFORCE_EQ(
      index_dims.size(),
      2,
      common::errors::InvalidArgument(
          "index_sample needs a 2-D index, but its shape is [%s].",
          index_dims));

  // While a program is being built, the row counts may still be unknown.
  if (config.is_runtime) {
    PADDLE_ENFORCE_EQ(x_dims[0],
                      index_dims[0],
                      common::errors::InvalidArgument(
                          "index_sample needs as many rows in index as in x, "
                          "but their shapes are [%s] and [%s].",
                          index_dims,
                          x_dims));
  }

  out->set_dims(index_dims);
  out->set_dtype(x.dtype());
  out->share_lod(y);
}

}  // namespace phi
