#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "compiler/passes/passes.h"

namespace tercel {

using namespace llvm;

void lower_arguments(KernelIr& kernel) {
  auto kernarg_at = [](IRBuilder<>& builder, uint64_t offset) {
    Value* segment = builder.CreateIntrinsic(Intrinsic::amdgcn_kernarg_segment_ptr, {});
    return builder.CreatePtrAdd(segment, builder.getInt64(offset));
  };

  IRBuilder<> builder(&*kernel.kernel->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (auto [argument, info] : zip(kernel.kernel->args(), kernel.info.arguments)) {
    if (argument.use_empty()) continue;
    Value* address = kernarg_at(builder, info.offset);
    argument.replaceAllUsesWith(argument.hasByRefAttr()
                                    ? builder.CreateAddrSpaceCast(address, argument.getType())
                                    : builder.CreateAlignedLoad(argument.getType(), address, Align()));
  }

  for (Function& function : *kernel.module)
    for (IntrinsicInst* call : all<IntrinsicInst>(function))
      if (call->getIntrinsicID() == Intrinsic::amdgcn_implicitarg_ptr) {
        builder.SetInsertPoint(call);
        replace(*call, kernarg_at(builder, hidden_arguments_offset(kernel.info)));
      }
}

}  // namespace tercel
