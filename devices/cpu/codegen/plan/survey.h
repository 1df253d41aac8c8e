// What a kernel would cost at each width, judged before its addresses are lowered.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "devices/cpu/codegen/plan/shapes.h"
#include "devices/cpu/codegen/plan/stride_loops.h"

namespace tercel::cpu {

// Such as a float8, which takes a register for each element.
bool moves_long_vector(const llvm::Instruction& instruction);

class Survey {
 public:
  Survey(llvm::Function& function, const LaneLayout& layout);

  // Whether work-items are better run one by one, because they compute little beside their gathers, scatters
  // or transposes. In a loop a wave overlaps its lanes' misses, so there it must also waste lanes or lines.
  bool prefers_scalar() const;

  // Whether most of the time goes in lanes' walking runs of their own. Many such streams evict each other.
  bool mostly_walks() const;

  // Rough cycles that a work-item spends in all, and in gathers and scatters.
  double wide_cost() const { return costs().wide; }
  double scattering() const { return costs().scattering; }

  // The most 32-bit values that differ between lanes and are live at once, where the kernel spends its time.
  unsigned register_pressure() const;

  // The loops in which each lane walks its own run of memory in step with the others, and how many
  // iterations of each make one wide access.
  llvm::SmallVector<std::pair<llvm::Loop*, unsigned>> loops_to_unroll() const;

  // Those that have no barrier to keep the waves together.
  llvm::SmallVector<StrideLoop> stride_loops() const;

  // The outermost loops that keep the lanes with which they start, which may not be all, and whose accesses
  // would need no gathers or tests if they were all.
  llvm::SmallVector<llvm::Loop*> loops_slowed_by_masks() const;

  // Whether each work-item only passes once through plain accesses that lie beside its neighbours'.
  bool streams() const;

  // Whether a second copy of the kernel, for waves whose indices all pass the same tests, is worth its size.
  bool gains_by_speculating() const;

  // Whether coordinates come from an index by division, so that longer rows lose their strides more often.
  bool divides_indices() const;

 private:
  // Rough cycles for each work-item.
  struct Costs {
    double scalar = 0, wide = 0;
    double scattering = 0, walking = 0, transposing = 0;  // parts of `wide`
    bool has_wasteful_loop = false;  // a scattered access is two of: a store, a walk, in an uneven loop
  };

  Costs costs() const;
  unsigned deepest_loop() const;
  bool diverges(const llvm::Loop& loop) const;
  std::optional<int64_t> lane_stride(const llvm::Value* address) const;
  bool is_scattered(const llvm::Instruction& instruction) const;
  bool walks(const llvm::Instruction& instruction, const llvm::Loop& loop) const;
  std::optional<StrideLoop> as_stride_loop(const llvm::Loop& loop, llvm::PHINode& index) const;
  unsigned words_in(llvm::Type* type) const;

  llvm::Function& function_;
  const LaneLayout layout_;
  const llvm::DataLayout& data_layout_;
  const Shapes shapes_;
  const llvm::LoopInfo loops_;
};

}  // namespace tercel::cpu
