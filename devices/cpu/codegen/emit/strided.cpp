#include "compiler/passes/passes.h"
#include "devices/cpu/codegen/emit/arithmetic.h"
#include "devices/cpu/codegen/emit/emit.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

Constant* span_of_row(const Wave& wave, const Value* source, Type* type) {
  uint64_t span = static_cast<uint64_t>(wave.shapes.of(source).stride) * (wave.layout.row_lanes - 1);
  return ConstantInt::get(type, APInt(64, span).trunc(type->getIntegerBitWidth()));
}

// Whether the instruction's condition holds for the row with these bases.
Value* check(Wave& wave, Instruction& instruction, MutableArrayRef<Parts> bases, Value* result) {
  Condition condition = wave.shapes.condition_for(instruction);
  if (condition.kind == Condition::none) return wave.getTrue();
  if (condition.kind == Condition::picks_operand)
    return condition.operand == 1 ? bases[0].front() : wave.CreateNot(bases[0].front());

  Value* index = instruction.getOperand(condition.operand);
  int64_t stride = wave.shapes.of(index).stride;
  Value* first = bases[condition.operand].front();
  Value* last = wave.CreateAdd(first, span_of_row(wave, index, first->getType()));
  auto [low, high] = stride > 0 ? std::pair(first, last) : std::pair(last, first);
  auto other = [&] { return bases[1 - condition.operand].front(); };
  auto no_wrap = [&] {
    return condition.is_signed ? wave.CreateICmpSLE(low, high) : wave.CreateICmpULE(low, high);
  };

  switch (condition.kind) {
  case Condition::no_wrap: return no_wrap();
  case Condition::keeps_step: {
    if (auto* compare = dyn_cast<ICmpInst>(&instruction)) {
      // The result changes between `edge` and the number after it, which must not both be in the row.
      const auto predicate =
          condition.operand == 0 ? compare->getPredicate() : compare->getSwappedPredicate();
      const bool is_below = ICmpInst::isLT(predicate) || ICmpInst::isGE(predicate);
      Value* edge = wave.CreateSub(other(), ConstantInt::get(first->getType(), is_below));
      return wave.CreateAnd(no_wrap(),
                            wave.CreateICmpUGE(wave.CreateSub(edge, low), wave.CreateSub(high, low)));
    }
    bases[condition.operand] = {last};
    Value* expected = wave.CreateAdd(result, span_of_row(wave, &instruction, result->getType()));
    return wave.CreateAnd(
        no_wrap(), wave.CreateICmpEQ(emit_operation(wave, instruction, bases, false).front(), expected));
  }
  case Condition::misses: return wave.CreateICmpUGT(wave.CreateSub(other(), low), wave.CreateSub(high, low));
  default: {
    // The bits below the stride's lowest are the same in all lanes, whatever the other operand has there.
    Value* ones = condition.kind == Condition::within_ones ? other() : wave.CreateNot(other());
    ones = wave.CreateOr(ones, (stride & -stride) - 1);
    Value* trailing =
        wave.CreateAnd(ones, wave.CreateNot(wave.CreateAdd(ones, ConstantInt::get(ones->getType(), 1))));
    return wave.CreateICmpULE(wave.CreateXor(first, last), trailing);
  }
  }
}

}  // namespace

WaveValue emit_strided(Wave& wave, Instruction& instruction) {
  WaveValue value{.guard = wave.getTrue()};
  for (Value* input : inputs(instruction)) value.guard = wave.CreateAnd(value.guard, wave.guard(input));
  for (unsigned row = 0; row < wave.layout.rows(); ++row) {
    SmallVector<Parts, 3> bases;
    for (Value* input : inputs(instruction)) bases.push_back({wave.base(input, row)});
    value.scalars.push_back(emit_operation(wave, instruction, bases, false).front());
    value.guard = wave.CreateAnd(value.guard, check(wave, instruction, bases, value.scalars.back()));
  }
  if (wave.shapes.condition_for(instruction).rows_agree)
    while (value.scalars.size() > 1) {
      Value* row = value.scalars.pop_back_val();
      value.guard = wave.CreateAnd(value.guard, wave.CreateICmpEQ(row, value.scalars.front()));
    }
  return value;
}

}  // namespace tercel::cpu
