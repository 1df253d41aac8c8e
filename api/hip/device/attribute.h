// A device's facts, in HIP's terms.
#pragma once

#include "api/hip/device/context.h"

namespace tercel::hip {

// What a multiprocessor is said to hold at once. Programs size their grids by it.
inline int threads_per_multiprocessor(const DeviceInfo& info) { return 2 * info.max_group_size; }

Result<int> attribute_of(const Context& context, DeviceAttribute attribute);
Uuid uuid_of(const Context& context);

}  // namespace tercel::hip
