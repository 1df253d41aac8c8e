#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/passes.h"

namespace tercel {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

bool is_float_or_double(const Value& value) {
  Type* type = value.getType()->getScalarType();
  return type->isFloatTy() || type->isDoubleTy();
}

// A product in another block may have been taken out of a loop.
Instruction* fusable_product(Instruction& sum, unsigned side) {
  Value* term = sum.getOperand(side);
  match(term, m_FNeg(m_Value(term)));
  auto* product = dyn_cast<Instruction>(term);
  bool fuses = product && product->getOpcode() == Instruction::FMul && product->hasAllowContract() &&
               product->getParent() == sum.getParent();
  return fuses ? product : nullptr;
}

void fuse(Instruction& sum) {
  Instruction *left = fusable_product(sum, 0), *right = fusable_product(sum, 1);
  unsigned side = !left || (right && right->getNumUses() < left->getNumUses());
  Instruction* product = side ? right : left;
  if (!product) return;
  IRBuilder<> builder(&sum);
  builder.setFastMathFlags(sum.getFastMathFlags());
  bool subtracts = sum.getOpcode() == Instruction::FSub;
  auto negated_if = [&](bool negates, Value* value) { return negates ? builder.CreateFNeg(value) : value; };
  Value* term = sum.getOperand(side);
  replace(sum,
          builder.CreateFMA(negated_if((term != product) != (subtracts && side), product->getOperand(0)),
                            product->getOperand(1), negated_if(subtracts && !side, sum.getOperand(!side))));
  RecursivelyDeleteTriviallyDeadInstructions(term);
}

}  // namespace

void fix_contraction(Function& function, bool has_fma) {
  SmallVector<BinaryOperator*> sums = all<BinaryOperator>(function);
  erase_if(sums, [&](BinaryOperator* sum) {
    return !has_fma || !is_contained({Instruction::FAdd, Instruction::FSub}, sum->getOpcode()) ||
           !sum->hasAllowContract() || !is_float_or_double(*sum) || match(sum, m_FNeg(m_Value()));
  });
  for (BinaryOperator* sum : sums) fuse(*sum);
  for (IntrinsicInst* call : all<IntrinsicInst>(function)) {
    if (call->getIntrinsicID() != Intrinsic::fmuladd || !is_float_or_double(*call)) continue;
    IRBuilder<> builder(call);
    builder.setFastMathFlags(call->getFastMathFlags());
    Value *a = call->getArgOperand(0), *b = call->getArgOperand(1), *c = call->getArgOperand(2);
    replace(*call, has_fma ? builder.CreateFMA(a, b, c) : builder.CreateFAdd(builder.CreateFMul(a, b), c));
  }
  for (Instruction& instruction : instructions(function))
    if (isa<FPMathOperator>(instruction) && is_float_or_double(instruction))
      instruction.setHasAllowContract(false);
}

void forbid_inexact_rewrites(Function& function) {
  for (Instruction& instruction : instructions(function)) {
    if (!isa<FPMathOperator>(instruction)) continue;
    FastMathFlags kept;
    kept.setNoNaNs(instruction.hasNoNaNs());
    kept.setNoInfs(instruction.hasNoInfs());
    instruction.copyFastMathFlags(kept);
  }
}

}  // namespace tercel
