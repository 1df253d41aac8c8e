// OpenCL's printf, as records in the buffer that core/services/printf.h prints.
#pragma once

#include <llvm/IR/Module.h>

#include "core/base/error.h"

namespace tercel {

// Turns calls to printf into calls to the device libraries' __printf_alloc and stores, and lists the formats
// in llvm.printf.fmts. Call it once, on the whole program, before linking the libraries. Fails if a format is
// not a literal. A string argument that is not a literal prints its first 256 characters.
//
// The records are those of LLVM's amdgpu-printf-runtime-binding. That pass misplaces the arguments after a
// `*`, after %F and after a string whose length is a multiple of 4, and it rounds double constants to float.
Status lower_printf(llvm::Module& module);

}  // namespace tercel
