// Registers the CPU kernel that the wheel's header implements.
#include "paddle/phi/kernels/frame_grad_kernel.h"

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/impl/frame_grad_kernel_impl.h"

PD_REGISTER_KERNEL(frame_grad,
                   CPU,
                   ALL_LAYOUT,
                   phi::FrameGradKernel,
                   float,
                   double,
                   int,
                   int64_t,
                   phi::complex64,
                   phi::complex128) {}
