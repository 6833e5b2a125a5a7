// Registers the CPU kernel that the wheel's header implements.
#include "paddle/phi/kernels/lerp_grad_kernel.h"

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/impl/lerp_grad_kernel_impl.h"

PD_REGISTER_KERNEL(lerp_grad,
                   CPU,
                   ALL_LAYOUT,
                   phi::LerpGradKernel,
                   float,
                   double) {}
