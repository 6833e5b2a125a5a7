/* Copyright (c) 2024 PaddlePaddle Authors. All Rights Reserved.

Licensed under the Apache License, Version 2.0 (the "License");
you may not use this file except in compliance with the License.
You may obtain a copy of the License at

    http://www.apache.org/licenses/LICENSE-2.0

Unless required by applicable law or agreed to in writing, software
distributed under the License is distributed on an "AS IS" BASIS,
WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
See the License for the specific language governing permissions and
limitations under the License. */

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
