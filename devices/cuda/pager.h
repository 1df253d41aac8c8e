// Virtual and shared memory on a GPU.
#pragma once

#include "core/memory/pager.h"
#include "devices/cuda/gpu.h"

namespace tercel::cuda {

class GpuPager final : public Pager {
 public:
  GpuPager(Device& device, Gpu& gpu) : device_(device), gpu_(gpu) {}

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
  Gpu& gpu_;
};

}  // namespace tercel::cuda
