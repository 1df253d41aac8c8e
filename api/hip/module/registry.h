// The kernels and variables that a program's start-up code registers, found by their host addresses.
#pragma once

#include "api/hip/device/context.h"
#include "core/program/program.h"

namespace tercel::hip {

// The first use of a binary on a device loads it there. A hipFunction_t of that device is found too.
Result<Ref<Kernel>> find_kernel(const void* host_function, Context& context);
Result<Range> find_variable(const void* host_variable, Context& context);

}  // namespace tercel::hip
