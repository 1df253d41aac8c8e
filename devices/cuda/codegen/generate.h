// The cuda device's code generator.
#pragma once

#include "compiler/generators.h"

namespace tercel::cuda {

// Returns a serialized KernelCode.
Result<Blob> generate(KernelIr& kernel, const KernelRequest& request);

}  // namespace tercel::cuda
