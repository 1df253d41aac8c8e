#include "devices/cpu/heap.h"

#include <algorithm>
#include <bit>

#include "devices/cpu/mapping.h"

namespace tercel::cpu {
namespace {

constexpr size_t min_block = 256;
constexpr size_t max_pooled_block = size_t{256} << 10;
constexpr size_t slab_bytes = size_t{1} << 20;
// An odd number of pages, so that equal arrays start in different cache sets.
constexpr size_t margin = 17 * page_bytes;

size_t size_class(size_t size) { return std::bit_ceil(std::max(size, min_block)); }

Result<std::byte*> map_block(size_t size) {
  Mapping mapping = TRY(map_memory(size + 2 * margin));
  madvise(mapping.get(), size + 2 * margin, MADV_HUGEPAGE);
  return mapping.release() + margin;
}

}  // namespace

Result<std::byte*> Heap::allocate(size_t size) {
  std::lock_guard lock(mutex_);
  if (size > free_bytes())
    return fail(Errc::out_of_memory, "cannot allocate {} bytes: {} are free", size, free_bytes());

  std::byte* block = nullptr;
  if (size > max_pooled_block) {
    block = TRY(map_block(size));
  } else {
    std::vector<std::byte*>& blocks = free_blocks_[size_class(size)];
    if (blocks.empty()) {
      std::byte* slab = TRY(map_memory(slab_bytes + 2 * margin)).release() + margin;
      for (size_t end = slab_bytes; end; end -= size_class(size))
        blocks.push_back(slab + end - size_class(size));
    }
    block = blocks.back();
    blocks.pop_back();
  }
  used_ += size;
  return block;
}

void Heap::release(std::byte* block, size_t size) {
  if (size > max_pooled_block) {
    munmap(block - margin, size + 2 * margin);
  } else {
    std::lock_guard lock(mutex_);
    free_blocks_[size_class(size)].push_back(block);
  }
  used_ -= size;
}

}  // namespace tercel::cpu
