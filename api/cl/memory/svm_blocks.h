// The shared virtual memory that a context owns.
#pragma once

#include <mutex>

#include "api/cl/entry.h"
#include "core/memory/memory.h"

namespace tercel::cl {

// A context's blocks from clSVMAlloc. Those that the program leaves are freed with it. Thread-safe.
class SvmBlocks : Pinned {
 public:
  ~SvmBlocks();

  void add(const Ref<Allocation>& block);
  // Commands in flight keep the memory.
  Status free(const void* base);
  bool holds(const Range& range);

 private:
  std::mutex mutex_;
  std::map<const void*, Ref<Allocation>> blocks_;
};

}  // namespace tercel::cl
