// Faults in LLVM 22's passes over IR.
#pragma once

#include <llvm/IR/PassManager.h>

namespace tercel::workarounds {

// instcombine merges a masked load into a later select, whatever was stored between them. This is that pass
// with the loads hidden from it.
struct CombineVectors : llvm::PassInfoMixin<CombineVectors> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

// fix-irreducible loses a phi's input if one block has edges to two entries of a cycle. These passes split
// such edges first.
llvm::StringRef fix_irreducible_pipeline();

}  // namespace tercel::workarounds
