#include "compiler/workarounds/optimiser.h"

#include <llvm/IR/ValueHandle.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>

#include "compiler/passes/passes.h"
#include "compiler/workarounds/switch.h"

namespace tercel::workarounds {

using namespace llvm;

PreservedAnalyses CombineVectors::run(Function& function, FunctionAnalysisManager& analyses) {
  if (!is_on("masked-load")) return InstCombinePass().run(function, analyses);
  SmallVector<WeakVH> screens;
  for (CallInst* load : all<CallInst>(function))
    if (load->getIntrinsicID() == Intrinsic::masked_load && !isa<Constant>(load->getArgOperand(1)))
      screens.emplace_back(hide_source(*load, load->getNextNode()));
  InstCombinePass().run(function, analyses);
  for (Value* screen : screens)
    if (auto* left = cast_if_present<FreezeInst>(screen)) replace(*left, left->getOperand(0));
  return PreservedAnalyses::none();
}

StringRef fix_irreducible_pipeline() {
  return is_on("irreducible-phi") ? "function(break-crit-edges,fix-irreducible)"
                                  : "function(fix-irreducible)";
}

}  // namespace tercel::workarounds
