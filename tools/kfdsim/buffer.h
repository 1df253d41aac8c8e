// A buffer object: memory that a client has allocated, imported or pinned.
#pragma once

#include <atomic>
#include <mutex>

#include "core/base/file_descriptor.h"
#include "core/base/mapping.h"
#include "devices/rocm/kfd_abi.h"

namespace tercel::kfdsim {

using namespace rocm;

// Memory that the client and other processes can map. Its file is also its dma-buf, whose name says what it
// is.
struct Storage {
  static Result<Ref<Storage>> create(size_t size, uint32_t gpu_id = 0, uint32_t flags = 0);
  static Result<Ref<Storage>> import(int descriptor);

  template <class T>
  std::atomic_ref<T> word(size_t index) const {
    return std::atomic_ref(reinterpret_cast<T*>(view.get())[index]);
  }

  Descriptor file;
  Mapping view;
  size_t size;
  uint32_t gpu_id, flags;
};

class Buffer : Pinned {
 public:
  Buffer(uint32_t gpu_id, uint32_t flags, uint64_t address, size_t size, std::byte* host,
         Ref<Storage> storage)
      : gpu_id(gpu_id),
        flags(flags),
        address(address),
        size(size),
        storage(std::move(storage)),
        host_(host) {}

  // The bytes as GPUs see them.
  std::byte* data() { return cached_.empty() ? host_ : cached_.data(); }

  // Gives GPUs a copy of their own, if the buffer is one that the host and they do not keep coherent.
  void cache();

  // Each carries over the bytes that one side has changed.
  void show_host_writes() { carry(host_, cached_.data()); }
  void show_gpu_writes() { carry(cached_.data(), host_); }

  const uint32_t gpu_id, flags;
  const uint64_t address;
  const size_t size;
  const Ref<Storage> storage;  // null for the client's own pages

  // The process's lock guards these.
  bool is_own = false;  // not imported, so it counts against the limit of its kind
  uint32_t mappings = 0;
  std::vector<uint32_t> queue_gpus;  // the id of the GPU of each queue that it is part of

 private:
  void carry(const std::byte* from, std::byte* to);

  std::byte* const host_;
  std::mutex mutex_;
  Blob cached_, agreed_;  // the GPUs' copy, and what both sides last had
};

}  // namespace tercel::kfdsim
