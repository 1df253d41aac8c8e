#include <llvm/Transforms/Utils/PromoteMemToReg.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "compiler/passes/passes.h"

namespace tercel {

using namespace llvm;

void promote_variables(Function& function) {
  for (AllocaInst* variable : all<AllocaInst>(function)) {
    if (!isAllocaPromotable(variable) || !all_of(variable->users(), IsaPred<LoadInst, StoreInst>)) continue;
    const auto accesses = to_vector(map_range(variable->users(), CastTo<Instruction>));
    SSAUpdater updater;
    LoadAndStorePromoter(SmallVector<const Instruction*>(accesses.begin(), accesses.end()), updater)
        .run(accesses);
    variable->eraseFromParent();
  }
}

}  // namespace tercel
