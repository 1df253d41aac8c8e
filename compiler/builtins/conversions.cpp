#include "compiler/builtins/conversions.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Regex.h>

#include <cmath>

#include "compiler/builtins/builtins.h"

namespace tercel {
namespace {

using namespace llvm;

Value* saturate(IRBuilder<>& ir, Value* x, Type* integer, bool is_signed) {
  if (x->getType()->getScalarSizeInBits() < 32)
    x = ir.CreateFPExt(x, x->getType()->getWithNewType(ir.getFloatTy()));
  const unsigned width = integer->getScalarSizeInBits();
  const double end = std::ldexp(1.0, static_cast<int>(width) - is_signed);
  Constant* low = ConstantFP::get(x->getType(), is_signed ? -end : 0);
  Constant* largest =
      ConstantInt::get(integer, is_signed ? APInt::getSignedMaxValue(width) : APInt::getMaxValue(width));

  Value* raised = ir.CreateSelect(ir.CreateFCmpOGT(x, low), x, low);
  Value* result = is_signed ? ir.CreateFPToSI(raised, integer) : ir.CreateFPToUI(raised, integer);
  result = ir.CreateSelect(ir.CreateFCmpOGE(x, ConstantFP::get(x->getType(), end)), largest, result);
  return is_signed ? ir.CreateSelect(ir.CreateFCmpORD(x, x), result, Constant::getNullValue(integer))
                   : result;
}

// In another language, a function with the name of an OpenCL built-in is the program's own.
bool is_opencl(const Module& module) {
  return any_of(module, [](const Function& function) { return function.hasMetadata("kernel_arg_type"); });
}

}  // namespace

Value* expand_saturating_conversion(CallInst& call) {
  if (call.arg_size() != 1) return nullptr;
  Value* x = call.getArgOperand(0);
  if (!CastInst::castIsValid(Instruction::FPToSI, x, call.getType())) return nullptr;
  IRBuilder<> ir(&call);
  const Intrinsic::ID id = call.getIntrinsicID();
  if (id == Intrinsic::fptosi_sat || id == Intrinsic::fptoui_sat)
    return saturate(ir, x, call.getType(), id == Intrinsic::fptosi_sat);

  const StringRef name = call.getCalledOperand()->getName();
  SmallVector<StringRef> parts;
  if (!name.contains("_sat") ||
      !Regex("^_Z[0-9]+convert_(u?)(char|short|int|long)[0-9]*_sat(_rt.)?(f|d|D)").match(name, &parts) ||
      !is_opencl(*call.getModule())) {
    return nullptr;
  }
  if (parts[3] == "_rte") x = ir.CreateUnaryIntrinsic(Intrinsic::rint, x);
  if (parts[3] == "_rtn") x = ir.CreateUnaryIntrinsic(Intrinsic::floor, x);
  if (parts[3] == "_rtp") x = ir.CreateUnaryIntrinsic(Intrinsic::ceil, x);
  return saturate(ir, x, call.getType(), parts[1].empty());
}

void saturate_conversions(Function& function) {
  for (Instruction& cast : make_early_inc_range(instructions(function))) {
    if (!isa<FPToSIInst, FPToUIInst>(cast)) continue;
    IRBuilder<> ir(&cast);
    Type* wide = cast.getType()->getWithNewBitWidth(std::max(32U, cast.getType()->getScalarSizeInBits()));
    cast.replaceAllUsesWith(
        ir.CreateTrunc(saturate(ir, cast.getOperand(0), wide, isa<FPToSIInst>(cast)), cast.getType()));
    cast.eraseFromParent();
  }
}

}  // namespace tercel
