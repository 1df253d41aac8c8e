// OpenCL C to code objects. The contracts are those of the Compiler interface.
#pragma once

#include "core/program/compiler.h"

namespace tercel::opencl {

Result<BuildResult> build(const BuildRequest& request);
Result<Blob> export_binary(Bytes binary);
Result<BinaryKind> classify(Bytes binary);

}  // namespace tercel::opencl
