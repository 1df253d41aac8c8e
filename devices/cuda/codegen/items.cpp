#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "devices/cuda/codegen/passes.h"

namespace tercel::cuda {
namespace {

using namespace llvm;
using namespace llvm::Intrinsic;

class Ids : public IRBuilder<> {
 public:
  Ids(Instruction* place, Variant variant, ThreadLayout layout)
      : IRBuilder<>(place), variant_(variant), layout_(layout) {}

  Value* group_id(unsigned d) {
    constexpr ID ids[] = {nvvm_read_ptx_sreg_ctaid_x, nvvm_read_ptx_sreg_ctaid_y, nvvm_read_ptx_sreg_ctaid_z};
    Value* id = CreateIntrinsic(ids[d], {});
    return variant_.regular ? id : CreateAdd(id, field<uint32_t>(offsetof(LaunchHeader, first_group), d));
  }

  Value* item_id(unsigned d) {
    constexpr ID ids[] = {nvvm_read_ptx_sreg_tid_x, nvvm_read_ptx_sreg_tid_y, nvvm_read_ptx_sreg_tid_z};
    if (layout_.same_shape) return CreateIntrinsic(ids[d], {});
    Value* id = number();
    for (unsigned before = 0; before < d; ++before) id = CreateUDiv(id, extent(before));
    return variant_.single_row || d == 2 ? id : CreateURem(id, extent(d));
  }

  Value* has_item() { return CreateICmpULT(number(), CreateMul(CreateMul(extent(0), extent(1)), extent(2))); }

 private:
  template <class T>
  Value* field(size_t offset, unsigned d) {
    return CreateZExt(CreateLoad(getIntNTy(8 * sizeof(T)), launch_field(*this, offset + d * sizeof(T))),
                      getInt32Ty());
  }

  // The work-item's place in its group, with x fastest.
  Value* number() {
    Value* thread = CreateIntrinsic(nvvm_read_ptx_sreg_tid_x, {});
    if (layout_.lanes == 1) return thread;
    Value* lane = CreateCall(declare_query(*GetInsertBlock()->getModule(), lane_id_function, getInt32Ty()));
    return CreateOr(CreateMul(CreateAnd(thread, -warp_size), getInt32(layout_.lanes)), lane);
  }

  Value* extent(unsigned d) {
    Value* whole = field<uint16_t>(offsetof(DispatchPacket, group), d);
    if (variant_.regular) return whole;
    Value* left =
        CreateSub(field<uint32_t>(offsetof(DispatchPacket, grid), d), CreateMul(group_id(d), whole));
    return CreateBinaryIntrinsic(umin, whole, left);
  }

  Variant variant_;
  ThreadLayout layout_;
};

Value* lower(CallInst& call, Ids ids) {
  if (calls(call, has_item_function)) return ids.has_item();
  switch (call.getIntrinsicID()) {
  case amdgcn_workgroup_id_x: return ids.group_id(0);
  case amdgcn_workgroup_id_y: return ids.group_id(1);
  case amdgcn_workgroup_id_z: return ids.group_id(2);
  case amdgcn_workitem_id_x: return ids.item_id(0);
  case amdgcn_workitem_id_y: return ids.item_id(1);
  case amdgcn_workitem_id_z: return ids.item_id(2);
  default: return nullptr;
  }
}

}  // namespace

void place_items(KernelIr& kernel, Variant variant, ThreadLayout layout) {
  for (Function& function : *kernel.module)
    for (CallInst* call : all<CallInst>(function)) {
      if (call->getIntrinsicID() == amdgcn_groupstaticsize)
        replace(*call, ConstantInt::get(call->getType(), kernel.info.group_bytes));
      else if (Value* value = lower(*call, Ids(call, variant, layout)))
        replace(*call, value);
    }

  bool pads_waves = layout.lockstep && !variant.full_waves && !kernel.whole_waves;
  if (variant.regular && !pads_waves) return;
  BasicBlock& entry = kernel.kernel->getEntryBlock();
  for (AllocaInst* array : all<AllocaInst>(*kernel.kernel))
    if (array->isStaticAlloca()) array->moveBefore(entry.begin());
  Ids ids(&*entry.getFirstNonPHIOrDbgOrAlloca(), variant, layout);
  Value* works = ids.has_item();
  if (kernel.whole_waves)
    works = ids.CreateIsNotNull(ids.CreateIntrinsic(ids.getInt64Ty(), amdgcn_ballot, {works}));
  Instruction* idle = SplitBlockAndInsertIfElse(works, ids.GetInsertPoint(), true);
  ReplaceInstWithInst(idle, ReturnInst::Create(entry.getContext()));
}

}  // namespace tercel::cuda
