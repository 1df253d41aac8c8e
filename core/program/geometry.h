// The shape of a launch.
#pragma once

#include "core/base/types.h"

namespace tercel {

struct Geometry {
  Dim3<uint64_t> grid{1, 1, 1};  // in work-items; the last group of a dimension may be partial
  Dim3<uint64_t> group{1, 1, 1};
  Dim3<uint64_t> offset{};
  uint32_t dimensions = 3;

  uint64_t items() const { return grid[0] * grid[1] * grid[2]; }
};

}  // namespace tercel
