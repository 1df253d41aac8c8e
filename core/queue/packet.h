// The AQL dispatch packet. It is part of the kernel ABI: kernels read their geometry from it.
#pragma once

#include "core/base/types.h"

namespace tercel {

struct DispatchPacket {
  static constexpr uint16_t type = 2;

  uint16_t header = type;
  uint16_t setup = 0;  // the number of dimensions
  Dim3<uint16_t> group{};
  uint16_t reserved0 = 0;
  Dim3<uint32_t> grid{};
  uint32_t private_bytes = 0;
  uint32_t group_bytes = 0;  // static and dynamic
  uint64_t kernel_descriptor = 0;
  const void* kernarg = nullptr;
  // Reserved in AQL. For a cooperative launch, a 32-bit word of zeros in device memory, on which kernels that
  // are not on AMD's hardware build its barrier across groups. Otherwise null.
  void* grid_barrier = nullptr;
  uint64_t completion_signal = 0;

  // How many groups each dimension has, a partial one included.
  Dim3<uint64_t> groups() const {
    return {divide_up(grid[0], group[0]), divide_up(grid[1], group[1]), divide_up(grid[2], group[2])};
  }
};
static_assert(sizeof(DispatchPacket) == 64);

}  // namespace tercel
