#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/launch_place.h"
#include "devices/cuda/codegen/passes.h"

namespace tercel::cuda {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr unsigned max_depth = 8;

// The same address as a constant pointer, if machine code made it from one. Otherwise null.
Value* as_constant_pointer(Value* address, IRBuilder<>& builder, unsigned depth = 0) {
  if (address->getType() == builder.getPtrTy(constant_as)) return address;
  if (depth == max_depth || !address->getType()->isIntOrPtrTy() || address->getType()->isIntegerTy(32))
    return nullptr;
  auto trace = [&](Value* part) { return as_constant_pointer(part, builder, depth + 1); };
  Value *first = nullptr, *second = nullptr;
  if (match(address, m_IntToPtr(m_Value(first))) || match(address, m_PtrToInt(m_Value(first))))
    return trace(first);
  if (!match(address, m_AddLike(m_Value(first), m_Value(second))) &&
      !match(address, m_PtrAdd(m_Value(first), m_Value(second))))
    return nullptr;
  if (Value* base = trace(first)) return builder.CreatePtrAdd(base, second);
  Value* base = first->getType()->isIntegerTy() ? trace(second) : nullptr;
  return base ? builder.CreatePtrAdd(base, first) : nullptr;
}

void wrap(LoadInst& load, function_ref<Value*(IRBuilder<>&)> build) {
  IRBuilder<> builder(load.getNextNode());
  Value* value = build(builder);
  load.replaceUsesWithIf(value, [&](Use& use) { return use.getUser() != value; });
}

// Clears the bits of pointer arguments that are known to be 0, so that the optimiser knows it too.
void assume_aligned(LoadInst& load, uint64_t offset, const KernelInfo& kernel, unsigned alignment) {
  if (!load.getType()->isIntOrIntVectorTy()) return;
  std::vector<uint8_t> mask(load.getDataLayout().getTypeStoreSize(load.getType()), 0xff);
  for (const ArgumentInfo& argument : kernel.arguments)
    if (uint64_t at = sizeof(LaunchHeader) + argument.offset - offset;
        argument.kind == "global_buffer" && at < mask.size())
      mask[at] = -alignment;
  Constant* bits = ConstantFoldLoadFromConst(ConstantDataArray::get(load.getContext(), mask), load.getType(),
                                             load.getDataLayout());
  if (bits && !bits->isAllOnesValue())
    wrap(load, [&](IRBuilder<>& builder) { return builder.CreateAnd(&load, bits); });
}

// Bitcode's pointers are only marked: one in a structure was checked only if it lies in an allocation.
void mark_aligned(LoadInst& load, uint64_t offset, const KernelInfo& kernel, unsigned alignment) {
  if (!load.getType()->isPointerTy() || offset < sizeof(LaunchHeader)) return;
  if (load.getType()->getPointerAddressSpace() == local_as) {
    auto argument = std::ranges::find(kernel.arguments, offset - sizeof(LaunchHeader), &ArgumentInfo::offset);
    alignment = argument == kernel.arguments.end() ? 1 : std::max(argument->pointee_align, 1U);
  } else if (offset % 8) {
    return;
  }
  Constant* number = ConstantInt::get(Type::getInt32Ty(load.getContext()), alignment);
  load.setMetadata(alignment_metadata, MDNode::get(load.getContext(), ConstantAsMetadata::get(number)));
}

// Programs divide the grid by the group to count the groups, and this product lets that fold.
void assume_whole_groups(LoadInst& load, uint64_t offset, Dim3<uint16_t> known_group) {
  constexpr Intrinsic::ID counts[] = {Intrinsic::nvvm_read_ptx_sreg_nctaid_x,
                                      Intrinsic::nvvm_read_ptx_sreg_nctaid_y,
                                      Intrinsic::nvvm_read_ptx_sreg_nctaid_z};
  for (auto [d, count] : enumerate(counts)) {
    if (!load.getType()->isIntegerTy(32) || offset != offsetof(DispatchPacket, grid) + d * sizeof(uint32_t))
      continue;
    assume_no_partial_group(load);
    wrap(load, [&, d = d, count = count](IRBuilder<>& builder) {
      Value* group = builder.getInt16(known_group[d]);
      if (!known_group[d])
        group = builder.CreateLoad(
            group->getType(), launch_field(builder, offsetof(DispatchPacket, group) + d * sizeof(uint16_t)));
      return builder.CreateNUWMul(builder.CreateIntrinsic(count, {}),
                                  builder.CreateZExt(group, load.getType()));
    });
  }
}

}  // namespace

Value* launch_field(IRBuilder<>& builder, uint64_t offset) {
  Function* launch =
      declare_query(*builder.GetInsertBlock()->getModule(), launch_function, builder.getPtrTy(constant_as));
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), builder.CreateCall(launch), offset);
}

void find_launch_loads(KernelIr& kernel, Variant variant, Dim3<uint16_t> known_group) {
  for_each_function(*kernel.module, [&](Function& function) {
    for (IntrinsicInst* call : all<IntrinsicInst>(function)) {
      IRBuilder<> builder(call);
      if (call->getIntrinsicID() == Intrinsic::amdgcn_dispatch_ptr)
        replace(*call, launch_field(builder, offsetof(LaunchHeader, packet)));
      else if (call->getIntrinsicID() == Intrinsic::amdgcn_kernarg_segment_ptr)
        replace(*call, launch_field(builder, sizeof(LaunchHeader)));
    }

    for (LoadInst* load : all<LoadInst>(function)) {
      IRBuilder<> builder(load);
      Value* pointer = as_constant_pointer(load->getPointerOperand(), builder);
      if (!pointer) continue;
      load->setOperand(LoadInst::getPointerOperandIndex(), pointer);
      APInt offset(64, 0);
      if (!calls(*pointer->stripAndAccumulateConstantOffsets(load->getDataLayout(), offset, true),
                 launch_function))
        continue;
      load->setAlignment(commonAlignment(Align(16), offset.getZExtValue()));
      (kernel.whole_waves ? assume_aligned : mark_aligned)(*load, offset.getZExtValue(), kernel.info,
                                                           variant.pointer_alignment);
      if (variant.regular) assume_whole_groups(*load, offset.getZExtValue(), known_group);
    }
    run_passes(function, "adce");
  });
}

}  // namespace tercel::cuda
