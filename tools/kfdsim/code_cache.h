// A GPU's instruction cache, which holds kernels as programs of the cpu device.
#pragma once

#include "core/program/program.h"
#include "tools/kfdsim/page_table.h"

namespace tercel::kfdsim {

struct CachedKernel {
  Ref<Kernel> kernel;
  uint64_t origin;  // of its snapshot
  KernelDescriptor descriptor;
};

// Thread-safe.
class CodeCache : Pinned {
 public:
  CodeCache(PageTable& memory, std::string arch) : memory_(memory), arch_(std::move(arch)) {}

  // The kernel that was there when its descriptor was first used after the last invalidate(). `is_stale` is
  // set if memory is seen to hold another now.
  Result<CachedKernel> kernel_at(uint64_t descriptor, bool& is_stale);

  void invalidate();

 private:
  struct Line {
    CachedKernel kernel;
    std::array<uint64_t, 32> start;  // of its code
  };

  Result<CachedKernel> load(const KernelDescriptor& descriptor, uint64_t address);

  PageTable& memory_;
  const std::string arch_;
  std::mutex mutex_;
  Device* processor_ = nullptr;
  std::map<uint64_t, Line> lines_;
  std::map<std::array<uint64_t, 2>, Ref<Kernel>> by_digest_;  // outlasts invalidate()
};

}  // namespace tercel::kfdsim
