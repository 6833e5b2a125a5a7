// The wheel has registered every InferMeta function already, and a second registration aborts.
#pragma once
#include_next "paddle/phi/core/infermeta_utils.h"
#undef PD_REGISTER_INFER_META_FN
#define PD_REGISTER_INFER_META_FN(...) static_assert(true, "")
