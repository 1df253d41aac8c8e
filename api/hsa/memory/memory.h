// Allocating and locking memory.
#pragma once

#include "api/hsa/agent/agent.h"
#include "core/memory/memory.h"

namespace tercel::hsa {

// The agent whose memory this is, whichever API allocated it. Null stands for ordinary host memory.
const Agent& owner_of(const Allocation* allocation);

// For hsa_amd_pointer_info: the allocation is another process's.
void note_attached(const Ref<Allocation>& allocation);

// For the last hsa_shut_down().
void release_memory();

}  // namespace tercel::hsa
