// gfx assembly to an executable, through LLVM's assembler in this process.
#pragma once

#include "compiler/opencl/options.h"

namespace tercel::opencl {

// The executable has no bitcode, so its kernels are lifted.
Result<BuildResult> assemble(const BuildRequest& request, const Options& options);

}  // namespace tercel::opencl
