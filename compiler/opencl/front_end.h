// OpenCL C to unoptimised amdgcn IR, through clang in this process.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/opencl/options.h"

namespace tercel::opencl {

// Module flags, and so part of the stored formats. A linked program has a maths flag if all its parts do.
inline constexpr const char* arch_flag = "tercel.arch";
inline constexpr const char* finite_math_flag = "tercel.finite-math";
inline constexpr const char* unsafe_math_flag = "tercel.unsafe-math";

// Fills in the result's log and says there whether the compilation is repeatable. Null if it fails.
std::unique_ptr<llvm::Module> compile(llvm::LLVMContext& context, const BuildRequest& request,
                                      const Options& options, BuildResult& result);

}  // namespace tercel::opencl
