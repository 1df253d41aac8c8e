// The rules in which HIP's generations differ. Each library links the shared implementation with one
// generation's file, which defines these and the entry points whose types are its own.
#pragma once

#include "include/tercel/hip.h"

namespace tercel::hip {

struct Generation {
  int version;
  bool success_clears_last_error;
  hipError_t block_too_large;
  MemoryType host_memory, device_memory, managed_memory, array_memory, unified_memory;
};

extern const Generation generation;

}  // namespace tercel::hip
