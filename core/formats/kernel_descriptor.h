// The 64 bytes that say where a kernel's machine code is, and how a wave starts.
#pragma once

#include <cstring>

#include "core/base/types.h"

namespace tercel {

// A group is given its memory in blocks of this size.
inline constexpr uint32_t group_memory_block_bytes = 512;

struct KernelDescriptor {
  static KernelDescriptor read(Bytes bytes) {
    KernelDescriptor descriptor;
    std::memcpy(&descriptor, bytes.data(), sizeof descriptor);
    return descriptor;
  }

  // The code before this loads the first arguments, where the hardware does not.
  uint64_t start_offset() const { return entry_offset + (preloaded_arguments ? 256 : 0); }

  uint32_t group_bytes() const { return segment_sizes[0]; }
  uint32_t private_bytes() const { return segment_sizes[1]; }
  bool reads_packet() const { return properties & 1 << 1; }
  uint32_t wave_size() const { return properties & 1 << 10 ? 32 : 64; }
  bool has_dynamic_stack() const { return properties & 1 << 11; }

  uint32_t segment_sizes[4];
  uint64_t entry_offset;  // from the descriptor
  uint32_t reserved[6];
  uint32_t resources1, resources2;
  uint16_t properties, preloaded_arguments;
  uint32_t padding;
};
static_assert(sizeof(KernelDescriptor) == 64);

}  // namespace tercel
