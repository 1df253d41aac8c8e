// What a kernel's fault or trap does to the process. Generations 5 and 6 abort. Generation 7 goes on, and
// every later call returns the error.
#pragma once

#include "core/base/error.h"

namespace tercel::hip {

// Thread-safe, and only the first counts.
void on_kernel_failure(const Error& error);

// Null while no kernel has failed.
const Error* kernel_failure();

}  // namespace tercel::hip
