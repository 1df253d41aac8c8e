// The pools that the program can name, and the calls that create, configure and share them.
#pragma once

#include "api/hip/memory/pool.h"

namespace tercel::hip {

Result<Ref<Pool>> lookup(hipMemPool_t handle);

// The pool that hipDeviceSetMemPool chose while it lives, and otherwise the device's default.
Ref<Pool> current_pool(const Context& context);

// Those of the device's default pool.
hipMemPoolProps plain_properties(const Context& context);

Status check_exportable(const Pool& pool, HandleType type, unsigned flags);

}  // namespace tercel::hip
