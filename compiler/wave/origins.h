// Which object an address lies in.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

#include "compiler/kernel_ir.h"

namespace tercel {

// Objects with different numbers do not overlap. Any object may overlap an unknown one.
using ObjectNumber = uint64_t;
inline constexpr ObjectNumber unknown_object = 0;

// Variables are objects. So are the allocations of pointer arguments that are known to be apart, which are
// followed through the integer arithmetic of machine code.
class Origins {
 public:
  Origins(const KernelIr& kernel, llvm::Function& function, bool arguments_apart);

  ObjectNumber of(const llvm::Value* address) const;

 private:
  ObjectNumber held_by(const llvm::Value* value) const;
  ObjectNumber infer(llvm::Instruction& instruction) const;
  ObjectNumber loaded(llvm::LoadInst& load, uint64_t skip, uint64_t bytes) const;

  const KernelIr& kernel_;
  llvm::DenseMap<const llvm::Value*, ObjectNumber> held_;  // whose address each value has the upper half of
};

}  // namespace tercel
