#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <cmath>

#include "compiler/builtins/builtins.h"

namespace tercel {
namespace {

using namespace llvm;

// LLVM's saturating intrinsics would do, but x86 runs them one lane at a time.
Value* saturated(CastInst& conversion) {
  IRBuilder<> ir(&conversion);
  const bool is_signed = isa<FPToSIInst>(conversion);
  Value* x = conversion.getOperand(0);
  if (x->getType()->getScalarSizeInBits() < 32)
    x = ir.CreateFPExt(x, x->getType()->getWithNewType(ir.getFloatTy()));
  const unsigned width = std::max(32U, conversion.getType()->getScalarSizeInBits());
  Type* integer = conversion.getType()->getWithNewBitWidth(width);
  const double end = std::ldexp(1.0, static_cast<int>(width) - is_signed);
  Constant* low = ConstantFP::get(x->getType(), is_signed ? -end : 0);
  Constant* largest =
      ConstantInt::get(integer, is_signed ? APInt::getSignedMaxValue(width) : APInt::getMaxValue(width));

  Value* raised = ir.CreateSelect(ir.CreateFCmpOGT(x, low), x, low);
  Value* result = ir.CreateCast(conversion.getOpcode(), raised, integer);
  result = ir.CreateSelect(ir.CreateFCmpOGE(x, ConstantFP::get(x->getType(), end)), largest, result);
  if (is_signed) result = ir.CreateSelect(ir.CreateFCmpORD(x, x), result, Constant::getNullValue(integer));
  return ir.CreateTrunc(result, conversion.getType());
}

}  // namespace

void saturate_conversions(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (!isa<FPToSIInst, FPToUIInst>(instruction)) continue;
    instruction.replaceAllUsesWith(saturated(cast<CastInst>(instruction)));
    instruction.eraseFromParent();
  }
}

}  // namespace tercel
