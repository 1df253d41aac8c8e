// Assembly to objects, through LLVM's assembler in this process.
#pragma once

#include "compiler/front/opencl/options.h"

namespace tercel::opencl {

// `request.arch` is a target id or a level of x86-64. Empty if it fails, and then the result's log says why.
// `first_line` goes before the source, and is not counted among its lines.
Blob assemble_object(const BuildRequest& request, const Options& options, BuildResult& result,
                     std::string_view first_line = "");

// The executable has no bitcode, so its kernels are lifted.
Result<BuildResult> assemble(const BuildRequest& request, const Options& options);

}  // namespace tercel::opencl
