// Instruction sets. The handle of one, and of its wavefront, is the address of its Target.
#pragma once

#include "api/hsa/entry.h"
#include "core/device.h"
#include "core/formats/target.h"

namespace tercel::hsa {

inline constexpr uint32_t max_fbarriers = 32;  // the least that HSA allows

constexpr hsa_profile_t profile(bool full) { return full ? HSA_PROFILE_FULL : HSA_PROFILE_BASE; }

Result<const Target*> lookup(hsa_isa_t isa);
Dim3<uint16_t> max_group_dimensions(const DeviceInfo& info);
Status check_profile(hsa_profile_t profile);
Status check_rounding(hsa_default_float_rounding_mode_t rounding);
Status exception_policies(hsa_profile_t profile, uint16_t* mask);

}  // namespace tercel::hsa
