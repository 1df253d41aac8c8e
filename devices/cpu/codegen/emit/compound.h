// Arithmetic that takes many instructions, such as a sine. Quick code makes one call for it, to a function
// that LLVM optimises once for all kernels.
#pragma once

#include <map>

#include "devices/cpu/codegen/emit/builder.h"

namespace tercel::cpu {

// Whether a function of the built-in library is worth keeping whole for that.
bool is_compound(const llvm::Function& builtin);

// Whether Compounds has made the function.
bool is_made_compound(const llvm::Function& function);

// Those of one function.
class Compounds {
 public:
  // As emit_operation() does for vectors.
  Parts emit(WaveBuilder& wave, llvm::CallInst& call, llvm::ArrayRef<Parts> operands);

 private:
  // By the callee, and then the constant or null for each part of the operands.
  std::map<Parts, llvm::Function*> made_;
};

}  // namespace tercel::cpu
