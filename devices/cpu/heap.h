// The cpu device's memory.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "core/error.h"
#include "core/types.h"

namespace tercel::cpu {

// Real kernels stray a little past their buffers, which a GPU's large pages forgive. So this is not malloc:
// it keeps no records next to a block, and mapped memory surrounds each one. Thread-safe.
class Heap : Pinned {
 public:
  explicit Heap(uint64_t capacity) : capacity_(capacity) {}

  Result<std::byte*> allocate(size_t size);
  void release(std::byte* block, size_t size);
  uint64_t free_bytes() const { return capacity_ - used_; }

 private:
  const uint64_t capacity_;
  std::atomic<uint64_t> used_ = 0;
  std::mutex mutex_;
  std::map<size_t, std::vector<std::byte*>> free_blocks_;  // by size class
};

}  // namespace tercel::cpu
