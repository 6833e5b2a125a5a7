// A registration overwrites only its own dtypes, and the wheel would go on serving the others.
// So each one first removes the wheel's. Every release's macro starts with the check that is
// extended here, whose argument spells the kernel's name, backend and layout.
#pragma once
#include_next "paddle/phi/core/kernel_registry.h"

inline bool GraftForgetKernel(const std::string& check) {
  const std::string before = "PD_REGISTER_tp_kernel_ns_check_", after = "_CPU_ALL_LAYOUT";
  const auto end = check.size() - after.size();
  if (check.rfind(before, 0) != 0 || check.compare(end, after.size(), after) != 0) return false;
  auto& kernels =
      phi::KernelFactory::Instance().kernels()[check.substr(before.size(), end - before.size())];
  for (int dtype = 0; dtype < static_cast<int>(phi::DataType::NUM_DATA_TYPES); ++dtype) {
    kernels.erase(phi::KernelKey(
        phi::Backend::CPU, phi::DataLayout::ALL_LAYOUT, static_cast<phi::DataType>(dtype)));
  }
  return true;
}

#undef PD_STATIC_ASSERT_GLOBAL_NAMESPACE
#define PD_STATIC_ASSERT_GLOBAL_NAMESPACE(check, message)            \
  static const bool graft_forgot_##check = GraftForgetKernel(#check); \
  _PD_STATIC_ASSERT_GLOBAL_NAMESPACE(check, message)
