// Nodes that copy or fill.
#pragma once

#include "api/hip/graph/task.h"

namespace tercel::hip {

Result<Task> copy_task(const hipMemcpy3DParms* parameters);
Result<Task> fill_task(const hipMemsetParams* parameters);

// As the addresses have it.
CopyKind direction_of(const Copy& copy);

}  // namespace tercel::hip
