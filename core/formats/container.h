// A container is what a program hands over to be loaded: a code object, a bundle of them, or an ACL binary.
#pragma once

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel {

inline constexpr uint64_t max_container_bytes = uint64_t{4} << 30;

// The entry of a plain bundle that suits `arch`, the code object in an ACL binary, or the whole of any other.
Result<Bytes> needed_part(Bytes container, std::string_view arch);

// The same for a container that comes with no size. The code for other targets is not paged in. Fails if
// `start` holds no container, or if its header points at memory that cannot be read.
Result<Bytes> find_code(const void* start, std::string_view arch);

}  // namespace tercel
