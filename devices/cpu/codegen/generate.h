// The cpu device's code generator. It is part of the compiler plug-in.
#pragma once

#include "compiler/generators.h"

namespace tercel::cpu {

// Returns a serialized KernelCode.
Result<Blob> generate(KernelIr& kernel, const KernelRequest& request);

}  // namespace tercel::cpu
