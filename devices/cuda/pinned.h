// Host memory that the GPUs reach.
#pragma once

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel::cuda {

// Within a scope. Whole pages, which every GPU reaches at the same address.
Result<std::byte*> allocate_pinned(size_t size);

}  // namespace tercel::cuda
