// Reconstructed from the behaviour of paddlepaddle 3.0.0; not upstream's source.

#include "paddle/phi/infermeta/binary.h"

#include "paddle/phi/core/enforce.h"

namespace phi {

void DistInferMeta(const MetaTensor& x,
                   const MetaTensor& y,
                   float p,
                   MetaTensor* out) {
  PADDLE_ENFORCE_NE(common::product(x.dims()),
                    0,
                    common::errors::InvalidArgument(
                        "dist got an x of shape [%s].", x.dims()));
  PADDLE_ENFORCE_NE(common::product(y.dims()),
                    0,
                    common::errors::InvalidArgument(
                        "dist got a y of shape [%s].", y.dims()));
  out->set_dims(common::make_ddim({}));
  out->set_dtype(x.dtype());
}

}  // namespace phi
