// How a kernel's lanes use memory in rows of one shape, judged before its addresses are lowered.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "devices/cpu/codegen/plan/shapes.h"
#include "devices/cpu/codegen/plan/stride_loops.h"

namespace tercel::cpu {

// A loop in which each lane walks in step with the others, and how many iterations make one wide access.
struct UnrolledLoop {
  llvm::BasicBlock* header;
  unsigned count;
};

// Changes nothing, and is good until the function changes.
class Survey {
 public:
  // The function has been through normalize_loops().
  Survey(llvm::Function& function, const LaneLayout& layout);

  const llvm::Function& function() const { return function_; }
  const LaneLayout& layout() const { return layout_; }
  const Shapes& shapes() const { return shapes_; }
  const llvm::LoopInfo& loops() const { return loops_; }

  // Whether lanes may leave the loop in different iterations.
  bool diverges(const llvm::Loop& loop) const;

  // The bytes from one lane's address to the next lane's, if that is a constant.
  std::optional<int64_t> lane_stride(const llvm::Value* address) const;

  // Whether it is a load or a store whose lanes are too far apart for whole vectors.
  bool is_scattered(const llvm::Instruction& instruction) const;

  // Whether it is scattered, and each lane goes on to its next element in each iteration of the innermost
  // loop.
  bool walks(const llvm::Instruction& instruction) const { return walks_.contains(&instruction); }

  llvm::SmallVector<UnrolledLoop> loops_to_unroll() const;

  // Those that have no barrier to keep the waves together.
  llvm::SmallVector<StrideLoop> stride_loops() const;

  // The outermost loops that keep the lanes with which they start, which may not be all, and whose accesses
  // would need no gathers or tests if they were all.
  llvm::SmallVector<llvm::Loop*> loops_slowed_by_masks() const;

  // Whether each work-item only passes once through plain accesses that lie beside its neighbours'.
  bool streams() const;

  // Whether a second copy of the kernel, for waves whose indices all pass the same tests, is worth its size.
  bool gains_by_speculating() const;

 private:
  void find_walks();
  std::optional<StrideLoop> as_stride_loop(const llvm::Loop& loop, llvm::PHINode& index) const;

  llvm::Function& function_;
  const LaneLayout layout_;
  const llvm::DataLayout& data_layout_;
  const Shapes shapes_;
  llvm::LoopInfo loops_;
  llvm::DenseSet<const llvm::Instruction*> walks_;
};

}  // namespace tercel::cpu
