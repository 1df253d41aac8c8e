// How pools, graphs and virtual memory say where memory lies and who may reach it.
#pragma once

#include "api/hip/device/context.h"
#include "include/tercel/hip_pool.h"

namespace tercel::hip {

// The device that a location names.
Result<Context*> context_at(const hipMemLocation& location);
Result<Context*> context_for(AllocationType type, const hipMemLocation& location);

Status check_access_flags(AccessFlags flags);

}  // namespace tercel::hip
