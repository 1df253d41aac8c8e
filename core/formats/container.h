// Finds the end of a bundle or code object, for the APIs that pass one with no size.
#pragma once

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel {

inline constexpr uint64_t max_container_bytes = uint64_t{4} << 30;

// The needed_part() of the container at `start`. The code for other targets is not paged in. Fails if `start`
// holds no container, or if its header points at memory that cannot be read.
Result<Bytes> find_code(const void* start, std::string_view arch);

}  // namespace tercel
