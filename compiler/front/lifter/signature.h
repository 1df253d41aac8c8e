// How a call hands registers to a lifted function, and takes them back.
#pragma once

#include "compiler/front/lifter/machine.h"

namespace tercel::lifter {

// A vector register goes each way twice: as the active lanes have it, and whole. The first is all that
// compiled code needs, and is free of merges with old values. prune_registers() drops whichever is not used.
class Signature {
 public:
  // A function that `may_end` the wave also says whether it has.
  Signature(const Registers& inputs, const Registers& outputs, bool may_end);

  llvm::Function* declare(llvm::Module& module, const std::string& name) const;

  // In the caller. `address` is for a function that passes the call on. Returns whether the wave has ended,
  // or null if it cannot have.
  llvm::Value* call(Machine& machine, llvm::Function& function, llvm::Value* address) const;

  // In the function.
  void receive(Machine& machine, llvm::Function& function, bool has_scratch) const;
  void give_back(Machine& machine, bool has_ended) const;
  static llvm::Value* active_at_call(llvm::Function& function);
  static llvm::Value* address(llvm::Function& function);

 private:
  llvm::SmallVector<unsigned> inputs_, outputs_;
  bool may_end_;
};

}  // namespace tercel::lifter
