// Registers the CPU kernel that the wheel's header implements.
#include "paddle/phi/kernels/crop_grad_kernel.h"

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/impl/crop_grad_kernel_impl.h"

PD_REGISTER_KERNEL(crop_grad,
                   CPU,
                   ALL_LAYOUT,
                   phi::CropGradKernel,
                   float,
                   double,
                   int,
                   int64_t) {}
