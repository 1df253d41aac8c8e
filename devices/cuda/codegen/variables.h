// Where a kernel's variables are on the cuda device.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/kernel_ir.h"
#include "core/base/error.h"

namespace tercel::cuda {

// Group memory is one dynamic array, since CUDA's static ones end at 48 KiB. Offsets in it are AMD's, so that
// dynamic memory starts where the packet and the arguments say. Static variables are laid out anew, and those
// that no longer fit get negative offsets.
class Variables {
 public:
  static Result<Variables> lay_out(KernelIr& kernel);

  // Leaves no constant expression, and no constant address but a flat or global null.
  void expand_addresses(llvm::Function& function);

  // The generic address of offset 0 in group or private memory, in NVPTX's address spaces.
  llvm::Value* window(llvm::IRBuilder<>& builder, unsigned address_space);

  // Removes the variables that have been replaced.
  void finish();

  uint32_t extra_group_bytes() const { return below_ + padding_; }

 private:
  Variables() = default;

  llvm::Value* address(llvm::IRBuilder<>& builder, llvm::GlobalVariable& variable);

  llvm::DenseMap<llvm::GlobalVariable*, int64_t> group_offsets_;
  llvm::DenseMap<llvm::GlobalVariable*, llvm::GlobalVariable*> own_;  // the code's own, in global memory
  llvm::SmallVector<llvm::GlobalVariable*> replaced_;
  llvm::GlobalVariable* group_memory_ = nullptr;
  uint64_t below_ = 0, padding_ = 0;
};

}  // namespace tercel::cuda
