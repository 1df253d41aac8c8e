// A count of bytes and its high-water mark.
#pragma once

#include <algorithm>

#include "api/hip/error.h"

namespace tercel::hip {

struct Gauge {
  void add(uint64_t bytes) { peak = std::max(peak, current += bytes); }  // modulo 2^64

  Status reset_peak(const uint64_t* zero) {
    if (!zero || *zero) return fail(hipErrorInvalidValue, "a high-water mark can only be set to 0");
    peak = current;
    return {};
  }

  uint64_t current = 0, peak = 0;
};

}  // namespace tercel::hip
