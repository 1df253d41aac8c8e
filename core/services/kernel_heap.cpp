#include "core/services/kernel_heap.h"

#include <mutex>

#include "core/base/mapping.h"
#include "core/queue/queue.h"

namespace tercel {
namespace {

constexpr size_t record_bytes = size_t{128} << 10;

// The allocator finds a small block's slab by rounding its address down, and knows a large block by its lying
// on a page boundary.
constexpr size_t slab_bytes = size_t{2} << 20;

constexpr size_t reserve_bytes = size_t{64} << 20;

// Hands out addresses in order, and takes a block back for the next request of its size.
class Reserve {
 public:
  explicit Reserve(Ref<Allocation> memory)
      : memory_(std::move(memory)), next_(reinterpret_cast<uint64_t>(memory_->base)) {}

  // 0 if there is no room.
  uint64_t take(uint64_t size, uint64_t alignment) {
    if (auto spare = spare_.extract(size)) {
      sizes_[spare.mapped()] = size;
      return spare.mapped();
    }
    uint64_t start = align_up(next_, alignment),
             end = reinterpret_cast<uint64_t>(memory_->base) + memory_->size;
    if (start > end || size > end - start) return 0;
    next_ = start + size;
    sizes_[start] = size;
    return start;
  }

  bool give_back(uint64_t address) {
    auto block = sizes_.extract(address);
    if (block) spare_.emplace(block.mapped(), address);
    return !block.empty();
  }

 private:
  Ref<Allocation> memory_;
  uint64_t next_;
  std::map<uint64_t, uint64_t> sizes_;       // of the blocks in use, by address
  std::multimap<uint64_t, uint64_t> spare_;  // addresses, by size
};

struct Heaps {
  std::mutex mutex;
  std::map<const Device*, Ref<Allocation>> records;
  std::map<const Device*, Reserve> reserves;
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

Status reserve_kernel_heap(Device& device) {
  Heaps& heaps = immortal<Heaps>();
  std::lock_guard lock(heaps.mutex);
  if (!heaps.reserves.contains(&device))
    heaps.reserves.emplace(&device, TRY(address_space().allocate(device, MemoryKind::device, reserve_bytes)));
  return {};
}

Result<uint64_t> serve_heap_request(Device& device, uint64_t address, uint64_t size) {
  Heaps& heaps = immortal<Heaps>();
  std::lock_guard lock(heaps.mutex);
  auto found = heaps.reserves.find(&device);
  Reserve* reserve = found == heaps.reserves.end() ? nullptr : &found->second;
  if (address) {
    if (reserve && reserve->give_back(address)) return 0;
    auto block = heaps.blocks.extract(address);
    if (!block)
      return fail(Errc::kernel_fault, "a kernel freed {:#x}, which malloc did not give it", address);
    TRY(address_space().remove(*block.mapped()));
    return 0;
  }
  size_t alignment = size == slab_bytes ? slab_bytes : page_bytes;
  if (uint64_t start = reserve ? reserve->take(std::max<uint64_t>(size, 1), alignment) : 0) return start;
  size_t padded = size == slab_bytes ? 2 * size : std::max(size, page_bytes);
  Result<Ref<Allocation>> block = address_space().allocate(device, MemoryKind::device, padded);
  if (!block) return 0;
  address = align_up(reinterpret_cast<uint64_t>((*block)->base), alignment);
  heaps.blocks[address] = *block;
  return address;
}

}  // namespace tercel
