#include "compiler/workarounds/optimiser.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>

#include "compiler/workarounds/switch.h"

namespace tercel::workarounds {

using namespace llvm;

PreservedAnalyses CombineVectors::run(Function& function, FunctionAnalysisManager& analyses) {
  if (!is_on("masked-load")) return InstCombinePass().run(function, analyses);
  SmallVector<WeakVH> screens;
  for (Instruction& instruction : instructions(function)) {
    auto* load = dyn_cast<IntrinsicInst>(&instruction);
    if (!load || load->getIntrinsicID() != Intrinsic::masked_load || isa<Constant>(load->getArgOperand(1)))
      continue;
    auto* screen = new FreezeInst(load, "", std::next(load->getIterator()));
    load->replaceUsesWithIf(screen, [&](Use& use) { return use.getUser() != screen; });
    screens.emplace_back(screen);
  }
  InstCombinePass().run(function, analyses);
  for (Value* screen : screens) {
    auto* left = cast_if_present<FreezeInst>(screen);
    if (!left) continue;
    left->replaceAllUsesWith(left->getOperand(0));
    left->eraseFromParent();
  }
  return PreservedAnalyses::none();
}

StringRef fix_irreducible_pipeline() {
  return is_on("irreducible-phi") ? "function(break-crit-edges,fix-irreducible)"
                                  : "function(fix-irreducible)";
}

}  // namespace tercel::workarounds
