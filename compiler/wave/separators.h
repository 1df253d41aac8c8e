// Finds where something, such as a fence, must come between two instructions of a function.
#pragma once

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace tercel {

// Returns the instructions that a separator must come before. Each is above the branches that guard the
// access which needs it, so that all lanes pass it. A Rule has:
//
//   Pending                       what has happened since the last separator; empty by default
//   merge(into, from)             returns whether `into` has grown
//   enter(block, pending)         at the start of a block
//   step(instruction, pending)    returns false if a separator must come first
//   matters(instruction)          whether a separator must not move above it
template <class Rule>
llvm::SetVector<llvm::Instruction*> find_separators(llvm::Function& function, Rule& rule,
                                                    const typename Rule::Pending& at_entry = {}) {
  using namespace llvm;
  using Pending = typename Rule::Pending;
  const LoopInfo loops{DominatorTree(function)};
  DenseMap<BasicBlock*, Pending> at_end;
  auto hoisted = [&](Instruction* place) {
    for (;;) {
      BasicBlock *block = place->getParent(), *before = block->getSinglePredecessor();
      if (!before || loops.getLoopFor(before) != loops.getLoopFor(block) ||
          any_of(make_range(block->begin(), place->getIterator()),
                 [&](Instruction& it) { return rule.matters(it); }))
        return place;
      at_end.erase(before);
      place = before->getTerminator();
    }
  };

  SetVector<Instruction*> places;
  const ReversePostOrderTraversal order(&function);
  for (bool changed = true; std::exchange(changed, false);)
    for (BasicBlock* block : order) {
      Pending pending = block->isEntryBlock() ? at_entry : Pending();
      for (BasicBlock* before : predecessors(block)) rule.merge(pending, at_end[before]);
      rule.enter(*block, pending);
      for (Instruction& instruction : *block) {
        if (places.contains(&instruction)) pending = {};
        if (rule.step(instruction, pending)) continue;
        places.insert(hoisted(&instruction));
        rule.step(instruction, pending = {});
      }
      changed |= rule.merge(at_end[block], pending);
    }
  return places;
}

}  // namespace tercel
