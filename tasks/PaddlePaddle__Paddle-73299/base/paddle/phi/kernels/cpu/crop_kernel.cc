// Registers the wheel's own implementation of crop for the CPU.

#include "paddle/phi/backends/cpu/cpu_context.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/impl/crop_kernel_impl.h"

PD_REGISTER_KERNEL(
    crop, CPU, ALL_LAYOUT, phi::CropKernel, float, double, int, int64_t) {}
