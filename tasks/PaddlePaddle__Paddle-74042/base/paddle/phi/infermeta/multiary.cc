#include "paddle/phi/infermeta/multiary.h"

#include "paddle/phi/core/enforce.h"

namespace phi {

void WarpctcInferMeta(const MetaTensor& logits,
                      const MetaTensor& label,
                      const MetaTensor& logits_length,
                      const MetaTensor& labels_length,
                      int blank,
                      bool norm_by_times,
                      MetaTensor* loss,
                      MetaTensor* warpctcgrad) {
  const DDim dims = logits.dims();

  int64_t steps = -1;
  int64_t batch = -1;
  int64_t classes = 0;
  if (logits_length && labels_length) {
    // Padded sequences: [steps, batch, classes].
    steps = dims[0];
    batch = dims[1];
    classes = dims[2];
  } else {
    // Sequences laid end to end: only the kernel sees where each one starts.
    classes = common::product(dims) / dims[0];
  }

  PADDLE_ENFORCE_EQ(
      blank >= 0 && blank < classes,
      true,
      common::errors::InvalidArgument(
          "warpctc needs a blank in [0, %d), but got %d.", classes, blank));

  loss->set_dims({batch, 1});
  loss->set_dtype(logits.dtype());
  warpctcgrad->set_dims({steps, batch, classes});
  warpctcgrad->set_dtype(logits.dtype());
}

}  // namespace phi
