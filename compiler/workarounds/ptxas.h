// LLVM writes some valid PTX that ptxas, CUDA 13.0's assembler, miscompiles. NVIDIA's own compiler never
// writes it. The driver has the same assembler.
#pragma once

#include <llvm/IR/Instructions.h>

namespace tercel::workarounds {

// For a vote or a shuffle that all threads take part in: lets it go if nothing uses its result. ptxas
// miscompiles the predicates around a dead vote.
void drop_if_unused(llvm::CallInst& exchange);

// After the last optimisation: removes the forms that show in IR.
void prepare_for_ptxas(llvm::Module& module);

// The same code without the forms that show only in PTX.
std::string mend_ptx(llvm::StringRef ptx);

}  // namespace tercel::workarounds
