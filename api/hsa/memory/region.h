// Regions, and AMD's memory pools, which are the same objects under other names.
#pragma once

#include "api/hsa/agent/agent.h"

namespace tercel::hsa {

inline constexpr size_t allocation_granule = 4096;

Result<const Region*> lookup(hsa_region_t handle);
Result<const Region*> lookup(hsa_amd_memory_pool_t handle);

// What to ask the core for, if the region can hold `size` bytes.
Result<MemoryKind> kind_for(const Region& region, size_t size);

// The agent whose memory this is, whichever API allocated it.
const Agent& owner_of(const Device& device, MemoryKind kind);

// Whether `agent` can load and store in the global memory of `owner`.
bool reaches(const Agent& agent, const Agent& owner);

}  // namespace tercel::hsa
