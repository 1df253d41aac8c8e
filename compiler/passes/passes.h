// The passes over kernel IR that the code generators share, in the order in which they run.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/kernel_ir.h"

namespace llvm {
class TargetMachine;
}

namespace tercel {

// Replaces a call with a switch over the functions that `address` may name. Any other address traps.
void call_one_of(llvm::CallInst& call, llvm::Value* address,
                 llvm::ArrayRef<std::pair<uint64_t, llvm::Function*>> targets,
                 llvm::ArrayRef<llvm::Value*> arguments);

// Removes what means nothing away from AMD's hardware: scheduling and wait-count intrinsics, and inline
// assembly that is only a comment.
void drop_hardware_hints(llvm::Module& module);

// Rewrites every operation across lanes in terms of lane_id_function and five intrinsics: ballot, readlane,
// readfirstlane, ds.permute and ds.bpermute.
void lower_lane_operations(llvm::Module& module, unsigned wave_size);

// Inlines all but recursive and huge functions, and optimises as for a GPU: lanes meet again where they
// would.
void optimize(llvm::Module& module);

// Removes what only speaks to the optimiser: lifetimes, assumptions and the like.
void drop_optimizer_hints(llvm::Function& function);

// Makes the kernel read its arguments, and find the hidden ones, through kernarg.segment.ptr.
void lower_arguments(KernelIr& kernel);

// Turns by-value arguments, memcpy, memmove and memset into loads and stores.
void expand_copies(llvm::Function& function);

// Leaves no switch, no irreducible loop and no unreachable block.
void make_reducible(llvm::Module& module);

// Leaves vectors only in loads, stores, calls and casts, and joins neighbouring accesses into vector ones.
void scalarize(llvm::Module& module);

// Where a target keeps things. Each value is an integer as wide as the pointer, built at the given place.
struct AddressMap {
  // Null if the variable stays as it is.
  llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&, llvm::GlobalVariable&)> variable;
  // The flat address of offset 0 in group or private memory.
  llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&, unsigned address_space)> window;
};

// Turns all address arithmetic into integer arithmetic, under amdgcn's data layout.
void lower_addresses(llvm::Function& function, const AddressMap& map);

// Runs passes given in `opt`'s syntax, with the costs of `machine`, or of a GPU if it is null.
void run_passes(llvm::Module& module, llvm::StringRef pipeline, llvm::TargetMachine* machine = nullptr);
void run_passes(llvm::Function& function, llvm::StringRef pipeline);

// A snapshot of the function's instructions of one class, so that a pass can change them as it goes.
template <class T>
llvm::SmallVector<T*> all(llvm::Function& function) {
  llvm::SmallVector<T*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function))
    if (auto* match = llvm::dyn_cast<T>(&instruction)) found.push_back(match);
  return found;
}

inline void replace(llvm::Instruction& instruction, llvm::Value* value) {
  instruction.replaceAllUsesWith(value);
  instruction.eraseFromParent();
}

// Whether this is a call to the function with that name.
inline bool calls(const llvm::Value& value, llvm::StringRef name) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call && call->getCalledOperand()->getName() == name;
}

}  // namespace tercel
