#include "devices/cpu/codegen/emit/wave.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/support.h"
#include "devices/cpu/abi.h"
#include "devices/cpu/codegen/emit/emit.h"

namespace tercel::cpu {

using namespace llvm;

SmallVector<Type*, 4> part_types(Type* type, const DataLayout& layout) {
  if (type->isVoidTy()) return {};
  if (type->isPointerTy()) return {layout.getIntPtrType(type)};
  if (type->getNumContainedTypes() == 0 && !type->isStructTy()) return {type};
  uint64_t repeats = type->isArrayTy()    ? type->getArrayNumElements()
                     : type->isVectorTy() ? cast<FixedVectorType>(type)->getNumElements()
                                          : 1;
  SmallVector<Type*, 4> parts;
  for (uint64_t i = 0; i < repeats; ++i)
    for (Type* member : type->subtypes()) parts.append(part_types(member, layout));
  return parts;
}

Wave::Wave(Function& output, const LaneLayout& layout, const Shapes& shapes, const DataLayout& source_layout)
    : IRBuilder(output.getContext(), InstSimplifyFolder(output.getDataLayout())),
      layout(layout),
      shapes(shapes),
      source_layout(source_layout),
      output_(output) {
  begin(new_block());
  group_window_ = CreateLoad(getPtrTy(), context_field(offsetof(GroupContext, group_memory)));
  private_window_ = CreateLoad(getPtrTy(), context_field(offsetof(GroupContext, private_memory)));
}

void Wave::begin(BasicBlock* block) {
  SetInsertPoint(block);
  made_vectors_.clear();
}

AllocaInst* Wave::variable(Type* type) {
  BasicBlock& entry = output_.getEntryBlock();
  return IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

Value* Wave::window(unsigned address_space) const {
  return address_space == local_as ? group_window_ : address_space == private_as ? private_window_ : nullptr;
}

Parts Wave::scalars(Value* uniform) {
  auto* constant = dyn_cast<Constant>(uniform);
  if (!constant) return values_.at(uniform).scalars;
  Type* type = constant->getType();
  if (type->isAggregateType() || type->isVectorTy()) {
    Parts parts;
    for (unsigned i = 0; Constant* element = constant->getAggregateElement(i); ++i)
      parts.append(scalars(element));
    return parts;
  }
  if (!type->isPointerTy()) return {constant};
  Type* number = source_layout.getIntPtrType(type);
  return {isa<GlobalVariable>(constant) ? ConstantExpr::getPtrToInt(constant, number)
                                        : Constant::getNullValue(number)};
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
  if (shape.guarded) return emit_varying(*this, cast<Instruction>(*source));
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

Value* Wave::slice(Value* vector, unsigned first, unsigned length) {
  return CreateShuffleVector(vector, createSequentialMask(first, length, 0));
}

Value* Wave::join(ArrayRef<Value*> vectors) {
  return vectors.size() == 1 ? vectors.front() : concatenateVectors(*this, vectors);
}

Constant* Wave::sequence(Type* integer, function_ref<uint64_t(unsigned)> element) const {
  SmallVector<Constant*, max_lanes> elements;
  for (unsigned lane = 0; lane < layout.lanes; ++lane)
    elements.push_back(
        ConstantInt::get(integer, APInt(64, element(lane)).trunc(integer->getIntegerBitWidth())));
  return ConstantVector::get(elements);
}

Value* Wave::first_lane() {
  if (is_full() == getTrue()) return getInt64(0);
  return CreateBinaryIntrinsic(Intrinsic::cttz, CreateZExt(bits(mask), getInt64Ty()), getTrue());
}

Value* Wave::last_lane() {
  if (is_full() == getTrue()) return getInt64(layout.lanes - 1);
  return CreateXor(CreateBinaryIntrinsic(Intrinsic::ctlz, CreateZExt(bits(mask), getInt64Ty()), getTrue()),
                   63);
}

Parts Wave::either(Value* condition, function_ref<Parts()> likely, function_ref<Parts()> otherwise) {
  if (auto* known = dyn_cast<ConstantInt>(condition)) return known->isOne() ? likely() : otherwise();
  BasicBlock *first = new_block(), *second = new_block(), *join = new_block();
  CreateCondBr(condition, first, second, MDBuilder(getContext()).createBranchWeights(100, 1));
  auto arm = [&](BasicBlock* block, function_ref<Parts()> code) {
    auto dominating = made_vectors_;
    SetInsertPoint(block);
    Parts parts = code();
    made_vectors_ = std::move(dominating);
    return std::pair(parts, CreateBr(join)->getParent());
  };
  auto [parts, first_end] = arm(first, likely);
  auto [others, second_end] = arm(second, otherwise);
  SetInsertPoint(join);
  for (auto [part, other] : zip_equal(parts, others)) {
    PHINode* merged = CreatePHI(part->getType(), 2);
    merged->addIncoming(part, first_end);
    merged->addIncoming(other, second_end);
    part = merged;
  }
  return parts;
}

void Wave::for_each_lane(function_ref<void(Value*)> body, unsigned unroll) {
  bool full = is_full() == getTrue();
  unroll = full ? std::min(unroll, layout.lanes) : 1;
  // The next lane if the wave is full, and otherwise the lanes that are left.
  AllocaInst* progress = variable(getInt64Ty());
  CreateStore(full ? getInt64(0) : CreateZExt(bits(mask), getInt64Ty()), progress);
  BasicBlock *loop = new_block(), *done = new_block();
  CreateBr(loop);
  SetInsertPoint(loop);
  Value* now = CreateLoad(getInt64Ty(), progress);
  for (unsigned i = 0; i < unroll; ++i)
    body(full ? CreateAdd(now, getInt64(i)) : CreateBinaryIntrinsic(Intrinsic::cttz, now, getTrue()));
  Value* next = full ? CreateAdd(now, getInt64(unroll)) : CreateAnd(now, CreateSub(now, getInt64(1)));
  CreateStore(next, progress);
  CreateCondBr(CreateICmpEQ(next, getInt64(full ? layout.lanes : 0)), done, loop);
  SetInsertPoint(done);
}

Value* Wave::buffer(Type* type) {
  AllocaInst*& memory = buffers_[{buffers_in_use_++, output_.getDataLayout().getTypeStoreSize(type)}];
  if (!memory) {
    memory = variable(ArrayType::get(getInt8Ty(), output_.getDataLayout().getTypeStoreSize(type)));
    memory->setAlignment(Align(64));
  }
  return memory;
}

Value* Wave::buffer_with(Value* vector) {
  Value* memory = buffer(vector->getType());
  CreateAlignedStore(vector, memory, Align(64));
  return memory;
}

}  // namespace tercel::cpu
