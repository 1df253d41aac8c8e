// LLVM writes some valid PTX that CUDA 13.0's assembler miscompiles, and that NVIDIA's own compiler never
// writes.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace tercel::cuda {

// The same code without those forms.
std::string mend_ptx(llvm::StringRef ptx);

}  // namespace tercel::cuda
