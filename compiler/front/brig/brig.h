// The front end for HSAIL: links BRIG modules into a code object whose kernels are bitcode.
#pragma once

#include "core/base/error.h"
#include "core/program/hsail.h"

namespace tercel::brig {

Result<FinalizeResult> finalize(const FinalizeRequest& request);

}  // namespace tercel::brig
