// What the assembly for a stand-alone object tells its runner about each kernel.
#pragma once

#include "devices/cpu/abi.h"

namespace tercel::cpu {

// All fields are 64-bit words, which is how they are written.
struct StandaloneKernel {
  struct Argument {
    uint64_t offset, size;
    uint64_t local_alignment;  // not 0 if the caller gives a size of local memory
  };

  KernelEntry entry;
  std::byte* image;
  uint64_t lanes, cooperates, max_group_size, group_bytes, kernarg_bytes;
  Dim3<uint64_t> required_group;
  uint64_t uniform_groups;
  uint64_t hidden_offset;
  uint64_t argument_count;  // they follow the structure
};

}  // namespace tercel::cpu
