#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "compiler/passes/passes.h"

namespace tercel {

using namespace llvm;

void assume_single_row(Module& module) {
  for (Function& function : module)
    for (IntrinsicInst* call : all<IntrinsicInst>(function))
      if (is_contained({Intrinsic::amdgcn_workitem_id_y, Intrinsic::amdgcn_workitem_id_z},
                       call->getIntrinsicID()))
        replace(*call, Constant::getNullValue(call->getType()));
}

void assume_full_waves(Module& module) {
  for (Function& function : module)
    for (CallInst* call : all<CallInst>(function))
      if (calls(*call, has_item_function)) replace(*call, ConstantInt::getTrue(call->getType()));
}

}  // namespace tercel
