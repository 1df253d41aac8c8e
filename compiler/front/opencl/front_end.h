// OpenCL C to unoptimised amdgcn IR, through clang in this process.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/front/clang.h"
#include "compiler/front/opencl/options.h"

namespace tercel::opencl {

// Declares the built-ins of AMD's two media extensions, which clang's table lacks.
extern const std::string_view media_header;

// Fills in the result's log and says there whether the compilation is repeatable. Null if it fails.
std::unique_ptr<llvm::Module> compile(llvm::LLVMContext& context, const BuildRequest& request,
                                      const Options& options, BuildResult& result);

}  // namespace tercel::opencl
