#include "core/kernel_heap.h"

#include <mutex>

#include "core/queue.h"

namespace tercel {
namespace {

constexpr size_t record_bytes = size_t{128} << 10;

// The allocator finds a small block's slab by rounding its address down, and knows a large block by its lying
// on a page boundary.
constexpr size_t slab_bytes = size_t{2} << 20, page_bytes = 4096;

struct Heaps {
  std::mutex mutex;
  std::map<const Device*, Ref<Allocation>> records;
  std::map<uint64_t, Ref<Allocation>> blocks;  // by the address that the kernel got
};

}  // namespace

Result<std::byte*> kernel_heap(Device& device) {
  Heaps& heaps = immortal<Heaps>();
  std::lock_guard lock(heaps.mutex);
  Ref<Allocation>& records = heaps.records[&device];
  if (!records) {
    Ref<Allocation> fresh = TRY(address_space().allocate(device, MemoryKind::device, record_bytes));
    TRY(TRY(device.create_queue())->run(batch_of(Fill::linear(Range::whole(fresh), Blob(1)))));
    records = fresh;
  }
  return records->base;
}

Result<uint64_t> serve_heap_request(Device& device, uint64_t address, uint64_t size) {
  Heaps& heaps = immortal<Heaps>();
  std::lock_guard lock(heaps.mutex);
  if (address) {
    auto block = heaps.blocks.extract(address);
    if (!block)
      return fail(Errc::kernel_fault, "a kernel freed {:#x}, which malloc did not give it", address);
    TRY(address_space().remove(*block.mapped()));
    return 0;
  }
  size_t alignment = size == slab_bytes ? slab_bytes : page_bytes;
  size_t padded = size == slab_bytes ? 2 * size : std::max(size, page_bytes);
  Result<Ref<Allocation>> block = address_space().allocate(device, MemoryKind::device, padded);
  if (!block) return 0;
  address = align_up(reinterpret_cast<uint64_t>((*block)->base), alignment);
  heaps.blocks[address] = *block;
  return address;
}

}  // namespace tercel
