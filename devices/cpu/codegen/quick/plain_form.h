// The form of wave code that the quick back end takes.
#pragma once

#include <llvm/IR/Instructions.h>

namespace tercel::cpu {

// Afterwards:
// - a function other than the entry or a compound has one parameter, the address of its arguments and
// results;
// - a variable's address is an operand only of an instruction for which address_taken_by() gives it;
// - any other freeze is a copy, made so that a block's phis can be written one after another.
void bring_to_plain_form(llvm::Module& module);

inline llvm::GlobalVariable* address_taken_by(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::FreezeInst>(instruction) ? dyn_cast<llvm::GlobalVariable>(instruction.getOperand(0))
                                                  : nullptr;
}

}  // namespace tercel::cpu
