// Pinned memory through which the host reads and writes what it cannot touch in place.
#pragma once

#include <mutex>

#include "core/memory/memory.h"

namespace tercel {

// Whether the host may dereference the range.
bool host_reaches(const Range& range);

// Whether the device's kernels may.
bool device_reaches(const Device& device, const Range& range);

// Pinning is slow, so a block that nothing refers to any more is used again. Thread-safe.
class StagingPool : Pinned {
 public:
  explicit StagingPool(Device& device) : device_(device) {}

  // The range is not in the address map. If no idle block is large enough, the idle ones are freed.
  Result<Range> take(size_t size);

 private:
  Device& device_;
  std::mutex mutex_;
  std::vector<Ref<Allocation>> blocks_;  // by rising size
};

}  // namespace tercel
