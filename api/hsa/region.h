// Regions, and AMD's memory pools, which are the same objects under other names.
#pragma once

#include "api/hsa/agent.h"

namespace tercel::hsa {

inline constexpr size_t allocation_granule = 4096;

Result<const Region*> lookup(hsa_region_t handle);
Result<const Region*> lookup(hsa_amd_memory_pool_t handle);

// Whether `agent` can load and store in the global memory of `owner`.
bool reaches(const Agent& agent, const Agent& owner);

}  // namespace tercel::hsa
