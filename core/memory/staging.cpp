#include "core/memory/staging.h"

#include <algorithm>

#include "core/device.h"

namespace tercel {
namespace {

bool is_idle(const Ref<Allocation>& block) { return block.use_count() == 1; }

}  // namespace

bool host_reaches(const Range& range) { return !range.sole_owner(); }

bool device_reaches(const Device& device, const Range& range) {
  if (const Device* owner = range.sole_owner()) return owner == &device;
  // What a device that shares the host's memory allocates is ordinary host memory.
  return device.info().shares_host_memory ||
         (range.allocation && !range.allocation->device.info().shares_host_memory);
}

Result<Range> StagingPool::take(size_t size) {
  std::lock_guard lock(mutex_);
  for (const Ref<Allocation>& block : blocks_)
    if (block->size >= size && is_idle(block)) return Range::whole(block).slice(0, size);
  std::erase_if(blocks_, is_idle);
  Ref<Allocation> block = TRY(allocate_unlisted(device_, MemoryKind::host, size)).allocation;
  blocks_.insert(std::ranges::lower_bound(blocks_, size, {}, &Allocation::size), block);
  return Range::whole(block);
}

}  // namespace tercel
