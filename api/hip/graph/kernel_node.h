// Nodes that launch a kernel.
#pragma once

#include "api/hip/graph/task.h"

namespace tercel::hip {

Result<Task> kernel_task(const hipKernelNodeParams* parameters);

}  // namespace tercel::hip
