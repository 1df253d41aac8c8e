#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "compiler/passes/launch_place.h"
#include "compiler/passes/passes.h"
#include "devices/cpu/codegen/prepare/prepare.h"

namespace tercel::cpu {

using namespace llvm;

void assume_row_unit(KernelIr& kernel, unsigned unit) {
  const GeometryPlaces x(kernel, 0);
  auto is_width = [&](LaunchPlace place) {
    return place == x.grid || place == x.group || place == x.hidden_group || place == x.hidden_remainder;
  };
  for (Function& function : *kernel.module)
    for (LoadInst* load : all<LoadInst>(function)) {
      auto places = launch_places(load->getPointerOperand(), kernel);
      if (!load->getType()->isIntegerTy() || places.empty() || !all_of(places, is_width)) continue;
      Value* rounded = IRBuilder<>(load->getNextNode())
                           .CreateAnd(load, ConstantInt::getSigned(load->getType(), -int64_t{unit}));
      interpose(*load, rounded);
    }
}

void swap_group_ids(Module& module) {
  constexpr Intrinsic::ID x = Intrinsic::amdgcn_workgroup_id_x, y = Intrinsic::amdgcn_workgroup_id_y;
  for (Function& function : module)
    for (IntrinsicInst* call : all<IntrinsicInst>(function))
      if (const Intrinsic::ID id = call->getIntrinsicID(); id == x || id == y)
        call->setCalledFunction(Intrinsic::getOrInsertDeclaration(&module, id == x ? y : x));
}

void pack_groups(Module& module) {
  for (Function& function : module)
    for (IntrinsicInst* call : all<IntrinsicInst>(function)) {
      if (call->getIntrinsicID() == Intrinsic::amdgcn_workitem_id_x) {
        replace(*call, Constant::getNullValue(call->getType()));
      } else if (call->getIntrinsicID() == Intrinsic::amdgcn_workgroup_id_x) {
        IRBuilder<> builder(call);
        Value* first = builder.Insert(call->clone());
        replace(*call,
                builder.CreateNUWAdd(first, builder.CreateIntrinsic(Intrinsic::amdgcn_workitem_id_x, {})));
      }
    }
}

}  // namespace tercel::cpu
