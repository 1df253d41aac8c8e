// Questions about a pointer.
#pragma once

#include "api/hip/entry.h"

namespace tercel::hip {

// Fails for a pointer outside every allocation.
Result<hipPointerAttribute_t> describe_pointer(const void* pointer);

}  // namespace tercel::hip
