#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Operator.h>

#include "compiler/passes/passes.h"
#include "compiler/support.h"
#include "devices/cpu/codegen/prepare.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

// Among the hidden arguments of code object version 5 and later.
constexpr uint64_t hidden_group_width = 12, hidden_remainder_width = 18;

bool points_at_width(Value* pointer, uint64_t offset, const KernelIr& kernel) {
  auto either = [&](SelectInst* choice, auto test) {
    return test(choice->getTrueValue()) && test(choice->getFalseValue());
  };
  APInt constant(64, 0);
  pointer = pointer->stripAndAccumulateConstantOffsets(kernel.module->getDataLayout(), constant, true);
  offset += constant.getZExtValue();

  // The libraries choose between the whole and the partial group's width.
  if (auto* choice = dyn_cast<SelectInst>(pointer))
    return either(choice, [&](Value* one) { return points_at_width(one, offset, kernel); });
  if (auto* step = dyn_cast<GEPOperator>(pointer); step && step->getNumIndices() == 1) {
    auto* choice = dyn_cast<SelectInst>(step->getOperand(1));
    uint64_t scale = kernel.module->getDataLayout().getTypeAllocSize(step->getSourceElementType());
    return choice && either(choice, [&](Value* one) {
             auto* index = dyn_cast<ConstantInt>(one);
             return index && points_at_width(step->getPointerOperand(),
                                             offset + scale * index->getZExtValue(), kernel);
           });
  }

  auto* base = dyn_cast<IntrinsicInst>(pointer);
  if (base && base->getIntrinsicID() == Intrinsic::amdgcn_dispatch_ptr)
    return offset == offsetof(DispatchPacket, group) || offset == offsetof(DispatchPacket, grid);
  return base && base->getIntrinsicID() == Intrinsic::amdgcn_implicitarg_ptr &&
         kernel.code_object_version >= 5 &&
         (offset == hidden_group_width || offset == hidden_remainder_width);
}

}  // namespace

void assume_row_unit(KernelIr& kernel, unsigned unit) {
  for (Function& function : *kernel.module)
    for (LoadInst* load : all<LoadInst>(function)) {
      if (!load->getType()->isIntegerTy() ||
          load->getPointerOperandType()->getPointerAddressSpace() != constant_as ||
          !points_at_width(load->getPointerOperand(), 0, kernel))
        continue;
      Value* rounded = IRBuilder<>(load->getNextNode())
                           .CreateAnd(load, ConstantInt::getSigned(load->getType(), -int64_t{unit}));
      load->replaceUsesWithIf(rounded, [&](Use& use) { return use.getUser() != rounded; });
    }
}

}  // namespace tercel::cpu
