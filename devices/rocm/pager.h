// Virtual and shared memory on AMD GPUs: pages are dma-bufs.
#pragma once

#include "core/memory/pager.h"
#include "devices/rocm/gpu.h"

struct amdgpu_bo;

namespace tercel::rocm {

// The KFD maps a buffer whole and at one address, so libdrm makes these mappings.
class DmaBufPager final : public Pager {
 public:
  explicit DmaBufPager(CardDevice& device) : device_(device) {}

  size_t granularity() const override { return page_bytes; }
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
  // What one GPU sees of a window.
  struct View {
    amdgpu_bo* object = nullptr;
    Access access = Access::none;
  };

  struct Window {
    const Pages* pages;
    std::byte* base;
    size_t size, offset;
    std::map<const Link*, View> views;
  };

  Result<Gpu*> gpu() const;
  Status set_view(Window& window, const Link& link, Access access);

  CardDevice& device_;
  std::mutex mutex_;
  Buffer::Owned spare_;  // a page that is mapped only to flush a TLB
  std::map<const std::byte*, Window> windows_;
  std::map<const std::byte*, Buffer::Owned> attached_;
};

}  // namespace tercel::rocm
