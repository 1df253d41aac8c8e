// What a kernel's lanes may assume of each other, and so what a code generator may do with its waves. Whether
// that pays is the generator's own question.
#pragma once

#include <llvm/IR/Instruction.h>

#include "compiler/kernel_ir.h"
#include "compiler/wave/launch_facts.h"

namespace tercel {

// On a card, the lanes of a wave run each instruction together. This says how a kernel may depend on that.
class Promise {
 public:
  // The functions have been through mark_polling() and normalize_loops().
  Promise(KernelIr& kernel, const LaunchFacts& facts);

  // The fewest lanes that must run in step: 1 if work-items may run by themselves.
  unsigned narrowest() const { return narrowest_; }
  // Whether several waves may run in step as one.
  bool may_widen() const { return !counts_lanes && !polls && !splits_barrier; }
  // Whether any work-items may share a wave: those along y, of part of a row, or of different groups.
  bool may_regroup() const { return narrowest_ == 1 && !has_barrier && !has_group_memory; }
  // Whether waves may run in any order, and one need never give way to another.
  bool may_reorder() const { return !polls; }

  bool has_barrier = false;
  bool has_group_memory = false;
  bool polls = false;           // it may wait for other waves through memory
  bool counts_lanes = false;    // it has an operation across lanes, or asks for its lane's number
  bool splits_barrier = false;  // part of a wave may reach a barrier, and arrive there for the rest
  llvm::SmallVector<llvm::Instruction*> meetings;  // see meetings.h; good until the code changes

 private:
  unsigned narrowest_ = 1;
};

// The lifter keeps the optimiser from reordering the two sides of a branch, by a wave barrier wherever EXEC
// changes. This drops those barriers if the lanes never meet.
void drop_needless_wave_barriers(KernelIr& kernel, const LaunchFacts& facts);

}  // namespace tercel
