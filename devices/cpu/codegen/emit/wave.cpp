#include "devices/cpu/codegen/emit/wave.h"

#include "compiler/passes/passes.h"
#include "devices/cpu/codegen/emit/arithmetic.h"

namespace tercel::cpu {

using namespace llvm;

Parts Wave::scalars(Value* uniform) {
  auto* constant = dyn_cast<Constant>(uniform);
  if (!constant) return values_.at(uniform).scalars;
  return parts_of(constant, source_layout);
}

Value* Wave::base(Value* source, unsigned row) {
  return scalars(source)[shapes.of(source).is_uniform() ? 0 : row];
}

Parts Wave::in_lane(Value* source, Value* lane) {
  if (shapes.of(source).is_uniform()) return scalars(source);
  Parts parts = vectors(source);
  for (Value*& part : parts) part = CreateFreeze(CreateExtractElement(part, lane));
  return parts;
}

Value* Wave::guard(Value* source) { return shapes.of(source).guarded ? values_.at(source).guard : getTrue(); }

Parts Wave::vectors(Value* source) {
  if (auto found = values_.find(source); found != values_.end() && !found->second.vectors.empty())
    return found->second.vectors;
  if (auto found = made_vectors_.find(source); found != made_vectors_.end()) return found->second;
  Parts parts = make_vectors(source);
  return made_vectors_[source] = parts;
}

Parts Wave::make_vectors(Value* source) {
  Shape shape = shapes.of(source);
  if (shape.guarded) return compute_varying(cast<Instruction>(*source));
  Parts parts = scalars(source);
  if (shape.kind != Shape::strided)
    return to_vector<4>(map_range(parts, [&](Value* part) { return splat(part); }));

  Type* type = parts.front()->getType();
  if (type->isIntegerTy(1) && !shape.stride && layout.simd.has_mask_registers) {
    // LLVM would set a mask register's bits one by one.
    Value* set = getIntN(layout.lanes, 0);
    for (auto [row, holds] : enumerate(parts)) {
      const APInt lanes =
          APInt::getBitsSet(layout.lanes, row * layout.row_lanes, (row + 1) * layout.row_lanes);
      set = CreateOr(set, CreateAnd(CreateSExt(CreateFreeze(holds), set->getType()), lanes));
    }
    return {CreateBitCast(set, wide(type))};
  }
  for (Value*& row : parts) row = CreateVectorSplat(layout.row_lanes, row);

  return {CreateAdd(join(parts), sequence(type, [&](unsigned lane) {
                      return uint64_t{lane % layout.row_lanes} * shape.stride;
                    }))};
}

Parts Wave::compute_uniform(Instruction& instruction) {
  SmallVector<Parts, 3> operands;
  for (Value* input : inputs(instruction)) operands.push_back(scalars(input));
  return emit_operation(*this, instruction, operands, false);
}

Parts Wave::compute_varying(Instruction& instruction) {
  SmallVector<Parts, 3> operands;
  for (Use& input : inputs(instruction))
    operands.push_back(stays_scalar(input) ? scalars(input) : vectors(input));
  if (layout.is_quick && is_arithmetic_call(instruction))
    return compounds_.emit(*this, cast<CallInst>(instruction), operands);
  return emit_operation(*this, instruction, operands, true);
}

}  // namespace tercel::cpu
