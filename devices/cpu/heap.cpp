#include "devices/cpu/heap.h"

#include <algorithm>
#include <bit>

#include "core/fault_guard.h"
#include "core/journal.h"
#include "core/mapping.h"
#include "devices/cpu/check/blocks.h"
#include "devices/cpu/host.h"

namespace tercel::cpu {
namespace {

constexpr size_t min_block = 256;
constexpr size_t max_pooled_block = size_t{256} << 10;
constexpr size_t slab_bytes = size_t{1} << 20;
// Bounds both the memory that exists twice and the time for which a writer is held.
constexpr size_t move_bytes = size_t{8} << 20;

size_t size_class(size_t size) { return std::bit_ceil(std::max(size, min_block)); }

Status move_to_file(std::span<std::byte> pages, const Descriptor& file, size_t offset) {
  FaultPause pause;
  mprotect(pages.data(), pages.size(), PROT_READ);
  Status moved = [&]() -> Status {
    TRY(file.write(pages, offset));
    TRY(file.map(pages.data(), pages.size(), offset, PROT_READ | PROT_WRITE));
    return {};
  }();
  if (!moved) mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE);
  return moved;
}

}  // namespace

// Blocks take memory only as they are touched, so the true budget lies between what the machine has available
// and that plus their size.
uint64_t Heap::free_bytes() const {
  const uint64_t used = used_, least = std::min(available_memory(), capacity_), slack = capacity_ / 16;
  uint64_t budget = budget_;
  if (!budget) budget_ = budget = std::min(least + used, capacity_);
  if (least > budget + slack) budget_ = budget = least;
  if (least + used + slack < budget) budget_ = budget = least + used;
  return budget - std::min(budget, used);
}

Status Heap::charge(size_t size) {
  uint64_t used = used_;
  do {
    if (size > capacity_ - used)
      return fail(Errc::out_of_memory, "cannot allocate {} bytes: {} are free", size, capacity_ - used);
  } while (!used_.compare_exchange_weak(used, used + size));
  return {};
}

Result<std::byte*> Heap::allocate(size_t size) {
  TRY(charge(size));
  Result<std::byte*> block = take(size);
  if (!block) refund(size);
  return block;
}

Result<std::byte*> Heap::map_region(size_t inner_bytes) {
  size_t size = align_up(inner_bytes, page_bytes) + 2 * margin;
  std::byte* start = TRY(map_memory(size)).release();
  regions_.emplace(start, Region{size, Descriptor()});
  return start + margin;
}

Result<std::byte*> Heap::map_checked(size_t size) {
  size_t side = checked_margin(size), whole = align_up(size, page_bytes) + 2 * side;
  std::byte* start = TRY(map_memory(whole, MAP_NORESERVE)).release();
  regions_.emplace(start, Region{whole, Descriptor()});
  remember_block({start, whole}, start + side, size);
  return start + side;
}

Result<std::byte*> Heap::take(size_t size) {
  std::lock_guard lock(mutex_);
  if (checking()) return map_checked(size);
  if (size > max_pooled_block) {
    std::byte* block = TRY(map_region(size));
    madvise(block - margin, size + 2 * margin, MADV_HUGEPAGE);
    return block;
  }
  std::vector<std::byte*>& blocks = free_blocks_[size_class(size)];
  if (blocks.empty()) {
    std::byte* slab = TRY(map_region(slab_bytes));
    for (size_t end = slab_bytes; end; end -= size_class(size))
      blocks.push_back(slab + end - size_class(size));
  }
  std::byte* block = blocks.back();
  blocks.pop_back();
  return block;
}

void Heap::release(std::byte* block, size_t size) {
  std::unique_lock lock(mutex_);
  if (checking()) {
    auto region = regions_.extract(block - checked_margin(size));
    quarantine({region.key(), region.mapped().size});
  } else if (size > max_pooled_block) {
    auto region = regions_.extract(block - margin);
    lock.unlock();
    munmap(region.key(), region.mapped().size);
  } else {
    free_blocks_[size_class(size)].push_back(block);
  }
  refund(size);
}

Result<Heap::Place> Heap::share(std::byte* block) {
  std::lock_guard lock(mutex_);
  auto& [start, region] = *std::prev(regions_.upper_bound(block));
  if (region.shared_bytes == 0) region.file = TRY(Descriptor::create(region.size));
  while (region.shared_bytes < region.size) {
    size_t size = std::min(move_bytes, region.size - region.shared_bytes);
    TRY(move_to_file({start + region.shared_bytes, size}, region.file, region.shared_bytes));
    region.shared_bytes += size;
  }
  return Place{region.file.name(), static_cast<uint64_t>(block - start)};
}

}  // namespace tercel::cpu
