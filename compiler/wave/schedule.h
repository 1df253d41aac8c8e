// Predication: the order in which a wave runs a function's blocks, and the lanes that each one runs with.
//
// The blocks are put in one topological order in which each loop, and all that a block dominates, is
// contiguous. A wave always runs the first block that has lanes waiting for it, except that a loop's latch
// goes back to its header. Lanes that part therefore meet again as early as they can. The plan works out
// which blocks may have lanes waiting at each point, so a branch that lanes agree on stays a branch, and the
// rest become jumps to a test of the next candidate's mask.
//
// A block only ever runs with at least one lane, and every definition still dominates its uses.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

#include <set>

namespace tercel {

// Gives a function the form that a Schedule needs: preheaders, latches that do nothing but go back, and phis
// for all values that leave a loop. It is reducible and has no switch. Most passes undo this.
void normalize_loops(llvm::Function& function);

// A function's reachable blocks in that order.
std::vector<llvm::BasicBlock*> nested_order(llvm::Function& function);

class Schedule {
 public:
  struct Step {
    llvm::BasicBlock* block = nullptr;
    // The nearest dominator that is outside any inner loop. No lane waits for this block when that one runs.
    unsigned anchor = 0;
    bool is_header = false;
    bool reconverges = false;  // all the anchor's lanes come here

    // The plan.
    std::set<unsigned> waiting;  // the other blocks that may have lanes waiting while this one runs
    bool diverges = false;
    bool blends = false;     // its lanes may come by different edges or in different iterations
    bool is_tested = false;  // the wave may arrive when no lane has
    unsigned mask_from = 0;  // the block that is known to have the same lanes, or else this one
  };

  struct Jump {
    unsigned target;  // size() is the end of the function
    bool tested;
  };

  // The function has been through normalize_loops(), and is not changed.
  explicit Schedule(llvm::Function& function);

  // May be called again with more branches diverging. Returns whether a block has begun to blend.
  bool plan(llvm::function_ref<bool(const llvm::BranchInst&)> diverges);

  llvm::ArrayRef<Step> steps() const { return steps_; }
  unsigned size() const { return steps_.size(); }
  unsigned index_of(const llvm::BasicBlock* block) const { return index_.lookup(block); }

  // Where the wave goes when all lanes of block `from` take the edge to `to`.
  Jump along(unsigned from, unsigned to) const;
  // Where it goes when they part, or return.
  Jump after(unsigned from) const;
  // Where it goes when the block has no lanes.
  Jump around(unsigned block) const;

 private:
  llvm::SmallVector<unsigned, 2> targets_of(unsigned block) const;
  bool all_lanes_reach(unsigned block) const;
  bool propagate(unsigned block);
  void share_masks();

  std::vector<Step> steps_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> index_;
};

}  // namespace tercel
