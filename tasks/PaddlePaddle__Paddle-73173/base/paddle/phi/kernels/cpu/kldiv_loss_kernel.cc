// Registers the CPU kernel that the wheel's header implements.
#include "paddle/phi/kernels/kldiv_loss_kernel.h"

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/impl/kldiv_loss_kernel_impl.h"

PD_REGISTER_KERNEL(kldiv_loss,
                   CPU,
                   ALL_LAYOUT,
                   phi::KLDivLossKernel,
                   float,
                   double) {}
