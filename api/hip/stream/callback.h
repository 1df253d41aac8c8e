// Functions of the program's that run on the host in stream order.
#pragma once

#include "api/hip/graph/task.h"

namespace tercel::hip {

// Calls the function with the context's device current.
Result<Task> host_task(const hipHostNodeParams& call, const Context& context);

}  // namespace tercel::hip
