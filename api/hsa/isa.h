// Instruction sets. The handle of one, and of its wavefront, is the address of its Target.
#pragma once

#include "api/hsa/entry.h"
#include "core/device.h"
#include "core/target.h"

namespace tercel::hsa {

inline constexpr hsa_default_float_rounding_mode_t rounding_mode = HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR;
inline constexpr uint32_t max_fbarriers = 32;  // the least that HSA allows

Dim3<uint16_t> max_group_dimensions(const DeviceInfo& info);
Status check_profile(hsa_profile_t profile);
Status exception_policies(hsa_profile_t profile, uint16_t* mask);

}  // namespace tercel::hsa
