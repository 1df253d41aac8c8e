// A GPU's device, managed and pinned memory.
#pragma once

#include <unordered_map>

#include "core/memory/memory.h"
#include "devices/cuda/gpu.h"

namespace tercel::cuda {

// Thread-safe. It does the work of the Device functions of the same names.
class Heap : Pinned {
 public:
  explicit Heap(Gpu& gpu) : gpu_(gpu) {}

  Result<std::byte*> allocate(MemoryKind kind, size_t size);
  Status pin(std::byte* base, size_t size);
  void release(MemoryKind kind, std::byte* base, size_t size);
  uint64_t free_bytes() const;

 private:
  Result<std::byte*> allocate_once(MemoryKind kind, size_t size);

  Gpu& gpu_;
  std::mutex mutex_;
  std::unordered_map<std::byte*, std::byte*> padded_;  // the driver's own address, where it is another
};

}  // namespace tercel::cuda
