// Code that the program loads while it runs.
#pragma once

#include "api/hip/error.h"
#include "core/memory/memory.h"
#include "core/program/program.h"

namespace tercel::hip {

Result<Ref<Kernel>> lookup(hipFunction_t handle);
Result<Range> find_variable(hipModule_t handle, const char* name);

}  // namespace tercel::hip
