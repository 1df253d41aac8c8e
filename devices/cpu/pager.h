// Virtual and shared memory on the host: pages are parts of files in memory.
#pragma once

#include "core/memory/pager.h"
#include "devices/cpu/heap.h"

namespace tercel::cpu {

// All cpu devices and the host share one page table, so a mapping has the widest access that any was given.
class FilePager final : public Pager {
 public:
  FilePager(Device& device, Heap& heap) : device_(device), heap_(heap) {}

  size_t granularity() const override;
  Result<std::byte*> reserve(size_t size, size_t alignment, std::byte* hint) override;
  void unreserve(std::byte* base, size_t size) override;
  Result<Ref<Pages>> create(MemoryKind kind, size_t size, bool exportable) override;
  Result<Ref<Pages>> import(int descriptor) override;
  Status map(std::byte* base, size_t size, const Pages& pages, size_t offset) override;
  Status permit(std::byte* base, size_t size, const Permissions& permissions) override;
  void unmap(std::byte* base, size_t size) override;
  Result<Blob> share(const Allocation& allocation) override;
  Result<std::byte*> attach(Bytes token, size_t size) override;
  void detach(std::byte* base, size_t size) override;

 private:
  Device& device_;
  Heap& heap_;
  std::mutex mutex_;
  // Descriptors are few, so the pages that cannot be exported share one sparse file.
  Ref<Descriptor> common_file_;
  size_t common_end_ = 0;
};

}  // namespace tercel::cpu
