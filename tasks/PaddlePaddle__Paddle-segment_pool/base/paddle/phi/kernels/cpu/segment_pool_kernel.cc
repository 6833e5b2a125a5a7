// Registers the CPU kernel that the wheel's header implements.
#include "paddle/phi/kernels/segment_pool_kernel.h"

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/impl/segment_pool_kernel_impl.h"

PD_REGISTER_KERNEL(segment_pool,
                   CPU,
                   ALL_LAYOUT,
                   phi::SegmentPoolKernel,
                   float,
                   double,
                   int,
                   int64_t,
                   phi::float16) {}
