#include "compiler/wave/schedule.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace tercel {
namespace {

using namespace llvm;

bool leads_nowhere(const BasicBlock* block) {
  const BasicBlock* next = block->getSingleSuccessor();
  return next ? next->getSinglePredecessor() && leads_nowhere(next)
              : isa<UnreachableInst>(block->getTerminator());
}

BasicBlock* anchor_of(BasicBlock* block, const DominatorTree& dominators, const LoopInfo& loops) {
  for (DomTreeNode* node = dominators[block]->getIDom(); node; node = node->getIDom())
    if (Loop* loop = loops.getLoopFor(node->getBlock()); !loop || loop->contains(block))
      return node->getBlock();
  return nullptr;
}

std::vector<BasicBlock*> order_blocks(Function& function, const DominatorTree& dominators,
                                      const LoopInfo& loops) {
  DenseMap<BasicBlock*, SmallVector<BasicBlock*, 2>> anchored;
  for (BasicBlock* block : ReversePostOrderTraversal(&function)) {
    BasicBlock* anchor = anchor_of(block, dominators, loops);
    auto& siblings = anchored[anchor];
    // A failed assertion goes first, so that the code after it has all the lanes.
    bool dead_end = block->getSinglePredecessor() == anchor && leads_nowhere(block);
    siblings.insert(dead_end ? siblings.begin() : siblings.end(), block);
  }

  std::vector<BasicBlock*> order;
  for (SmallVector<BasicBlock*> stack{&function.getEntryBlock()}; !stack.empty();) {
    order.push_back(stack.pop_back_val());
    append_range(stack, reverse(anchored[order.back()]));
  }
  return order;
}

}  // namespace

void normalize_loops(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (Loop* loop : to_vector(loops))
    simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
  for (Loop* loop : loops.getLoopsInPreorder())
    if (BasicBlock* latch = loop->getLoopLatch(); !latch->getSingleSuccessor())
      SplitEdge(latch, loop->getHeader(), &dominators, &loops);
  for (Loop* loop : loops) formLCSSARecursively(*loop, dominators, &loops, nullptr);
}

std::vector<BasicBlock*> nested_order(Function& function) {
  const DominatorTree dominators(function);
  return order_blocks(function, dominators, LoopInfo(dominators));
}

Schedule::Schedule(Function& function) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  for (BasicBlock* block : order_blocks(function, dominators, loops)) {
    index_[block] = size();
    steps_.push_back({.block = block,
                      .anchor = index_of(anchor_of(block, dominators, loops)),
                      .is_header = loops.isLoopHeader(block)});
  }
  for (unsigned i = 1; i < size(); ++i) steps_[i].reconverges = !steps_[i].is_header && all_lanes_reach(i);
}

SmallVector<unsigned, 2> Schedule::targets_of(unsigned block) const {
  return to_vector<2>(
      map_range(successors(steps_[block].block), [&](BasicBlock* to) { return index_of(to); }));
}

bool Schedule::all_lanes_reach(unsigned block) const {
  for (unsigned i = block; i-- > steps_[block].anchor;)
    if (isa<ReturnInst>(steps_[i].block->getTerminator()) ||
        any_of(targets_of(i), [&](unsigned to) { return to > block; }))
      return false;
  return true;
}

Schedule::Jump Schedule::around(unsigned block) const {
  const std::set<unsigned>& waiting = steps_[block].waiting;
  return {waiting.empty() ? size() : *waiting.begin(), true};
}

Schedule::Jump Schedule::along(unsigned from, unsigned to) const {
  Jump other = around(from);
  return to <= other.target ? Jump{to, false} : other;
}

Schedule::Jump Schedule::after(unsigned from) const {
  Jump jump = around(from);
  for (unsigned to : targets_of(from)) jump.target = std::min(jump.target, to);
  return jump;
}

// Hands what may be waiting on to wherever the wave can go next. Returns whether a loop must be gone over
// again.
bool Schedule::propagate(unsigned block) {
  const Step& step = steps_[block];
  bool again = false;
  auto go = [&](Jump jump, ArrayRef<unsigned> joining) {
    for (unsigned to : joining) steps_[to].blends |= step.waiting.contains(to);
    if (jump.target == size()) return;
    Step& next = steps_[jump.target];
    next.is_tested |= jump.tested && !next.reconverges;
    for (unsigned other : concat<const unsigned>(to_vector(step.waiting), joining))
      if (other != jump.target && next.waiting.insert(other).second) again |= jump.target <= block;
  };

  if (step.is_tested) go(around(block), {});
  if (step.diverges || isa<ReturnInst>(step.block->getTerminator()))
    go(after(block), targets_of(block));
  else
    for (unsigned to : targets_of(block)) go(along(block, to), to);
  return again;
}

bool Schedule::plan(function_ref<bool(const BranchInst&)> diverges) {
  auto blending = [&] { return count_if(steps_, [](const Step& step) { return step.blends; }); };
  auto before = blending();
  for (Step& step : steps_) {
    auto* branch = dyn_cast<BranchInst>(step.block->getTerminator());
    step.diverges = branch && branch->isConditional() && diverges(*branch);
  }
  for (bool again = true; std::exchange(again, false);)
    for (unsigned i = 0; i < size(); ++i) again |= propagate(i);
  share_masks();
  return blending() != before;
}

void Schedule::share_masks() {
  // A loop is taken to keep its lanes until its latch shows otherwise.
  std::vector<bool> loses_lanes(size());
  for (bool again = true; std::exchange(again, false);) {
    for (auto [i, step] : enumerate(steps_)) {
      std::set<unsigned> sources;
      bool whole = !step.is_tested && !step.blends && !loses_lanes[i];
      for (BasicBlock* from : predecessors(step.block)) {
        if (index_of(from) >= i) continue;
        sources.insert(steps_[index_of(from)].mask_from);
        whole &= !steps_[index_of(from)].diverges;
      }
      step.mask_from = step.reconverges               ? steps_[step.anchor].mask_from
                       : whole && sources.size() == 1 ? *sources.begin()
                                                      : i;
      for (unsigned to : targets_of(i))
        if (to <= i && !loses_lanes[to] && steps_[to].mask_from != step.mask_from)
          again = loses_lanes[to] = true;
    }
  }
}

}  // namespace tercel
