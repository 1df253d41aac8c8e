#include "compiler/wave/low_zeros.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/passes/passes.h"

namespace tercel {

using namespace llvm;

std::optional<unsigned> low_zeros_of(const User& operation, const DataLayout& layout, ZerosOf operand) {
  auto of = [&](unsigned index) { return operand(operation.getOperand(index)); };
  if (isa<MinMaxIntrinsic>(operation)) return std::min(of(0), of(1));
  if (intrinsic_of(operation) == Intrinsic::amdgcn_readfirstlane) return of(0);
  switch (Operator::getOpcode(&operation)) {
  case Instruction::PHI:
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::Or:
  case Instruction::Xor:
  case Instruction::ZExt:
  case Instruction::SExt:
  case Instruction::Trunc:
  case Instruction::IntToPtr:
  case Instruction::PtrToInt:
  case Instruction::PtrToAddr:
  case Instruction::AddrSpaceCast:
  case Instruction::Freeze: {
    unsigned zeros = max_low_zeros;
    for (const Value* value : operation.operand_values()) zeros = std::min(zeros, operand(value));
    return zeros;
  }
  case Instruction::Select: return std::min(of(1), of(2));
  case Instruction::And: return std::max(of(0), of(1));
  case Instruction::Mul: return std::min(of(0) + of(1), max_low_zeros);
  case Instruction::Shl: {
    auto* count = dyn_cast<ConstantInt>(operation.getOperand(1));
    return std::min<uint64_t>(of(0) + (count ? count->getLimitedValue(max_low_zeros) : 0), max_low_zeros);
  }
  case Instruction::GetElementPtr:
    return std::min(of(0), low_zeros_of_offset(cast<GEPOperator>(operation), layout, operand));
  default: return std::nullopt;
  }
}

unsigned low_zeros_of_offset(const GEPOperator& step, const DataLayout& layout, ZerosOf operand) {
  SmallMapVector<Value*, APInt, 4> indices;
  APInt offset(layout.getIndexTypeSizeInBits(step.getType()), 0);
  if (!step.collectOffset(layout, offset.getBitWidth(), indices, offset)) return 0;
  unsigned zeros = std::min(offset.countr_zero(), max_low_zeros);
  for (auto& [index, scale] : indices) zeros = std::min(zeros, operand(index) + scale.countr_zero());
  return zeros;
}

// Counts start at their highest and only ever fall, so this ends.
LowZeros::LowZeros(Function& function, Source source) : layout_(function.getDataLayout()), source_(source) {
  ReversePostOrderTraversal order(&function);
  for (bool changed = true; std::exchange(changed, false);)
    for (BasicBlock* block : order)
      for (Instruction& instruction : *block) {
        if (!instruction.getType()->isIntOrPtrTy()) continue;
        const unsigned zeros = std::min(infer(instruction), of(&instruction));
        changed |= zeros != of(&instruction);
        zeros_[&instruction] = zeros;
      }
}

unsigned LowZeros::of(const Value* value) const {
  if (isa<UndefValue, ConstantPointerNull>(value)) return max_low_zeros;
  return isa<Instruction>(value) ? zeros_.lookup_or(value, max_low_zeros) : infer(*value);
}

unsigned LowZeros::of_offset(const GEPOperator& step) const {
  return low_zeros_of_offset(step, layout_, [&](const Value* it) { return of(it); });
}

unsigned LowZeros::infer(const Value& value) const {
  std::optional<unsigned> zeros = source_(value);
  if (auto* operation = dyn_cast<Operator>(&value); operation && !zeros)
    zeros = low_zeros_of(*operation, layout_, [&](const Value* it) { return of(it); });
  return std::min(zeros ? *zeros : computeKnownBits(&value, layout_).countMinTrailingZeros(), max_low_zeros);
}

}  // namespace tercel
