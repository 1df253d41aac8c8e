// Pools, which keep freed memory for later allocations in stream order.
#pragma once

#include "api/hip/device/context.h"
#include "include/tercel/hip_pool.h"

namespace tercel::hip {

// A count of bytes and its high-water mark.
struct Gauge {
  void add(uint64_t bytes) { peak = std::max(peak, current += bytes); }  // modulo 2^64
  Status reset_peak(const uint64_t* zero);

  uint64_t current = 0, peak = 0;
};

// The device that a location names.
Result<Context*> context_at(const hipMemLocation& location);
Result<Context*> context_for(AllocationType type, const hipMemLocation& location);

Status check_access_flags(AccessFlags flags);

// After a wait for the device: each pool lets go of what it holds beyond its threshold.
void trim_pools();

}  // namespace tercel::hip
