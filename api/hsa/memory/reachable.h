// Objects that kernels read and write through their handles: signals and queues.
#pragma once

#include <memory_resource>

#include "core/base/types.h"

namespace tercel::hsa {

// Small pieces of pinned host memory, which every agent reaches. Thread-safe.
std::pmr::memory_resource& reachable_memory();

template <class T, class... Args>
Ref<T> make_reachable(Args&&... args) {
  return std::allocate_shared<T>(std::pmr::polymorphic_allocator<>(&reachable_memory()),
                                 std::forward<Args>(args)...);
}

}  // namespace tercel::hsa
