// SIMD for a kernel that runs one work-item at a time.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace tercel::cpu {

// Has LLVM vectorize the work-item's own loops, and put its vector types together again.
void vectorize_within_item(llvm::Module& module, llvm::TargetMachine& machine);

}  // namespace tercel::cpu
