// Finds the end of a bundle or code object, for the APIs that pass one with no size.
#pragma once

#include "core/error.h"
#include "core/types.h"

namespace tercel {

inline constexpr uint64_t max_container_bytes = uint64_t{4} << 30;

// Fails if `start` holds neither, or if its header points at memory that cannot be read.
Result<Bytes> measure_container(const void* start);

}  // namespace tercel
