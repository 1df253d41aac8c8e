#include "devices/cpu/codegen/emit/lane_loops.h"

#include <llvm/IR/Module.h>

namespace tercel::cpu {
namespace {

using namespace llvm;

constexpr StringRef lane_loop_prefix = "cpu.lane_loop.";

// The scale comes last, and only a store has data.
enum LoopArgument : unsigned { base_argument, indices_argument, mask_argument, data_argument };

Type* as_integers(Type* vector) {
  return vector->getWithNewType(IntegerType::get(vector->getContext(), vector->getScalarSizeInBits()));
}

Value* call_lane_loop(WaveBuilder& wave, LanePlaces places, Type* result, Value* data) {
  Parts arguments{places.base, places.indices, wave.bits(wave.mask)};
  if (data) arguments.push_back(data);
  arguments.push_back(wave.getInt64(places.scale));
  auto* type = FunctionType::get(
      result, to_vector(map_range(arguments, [](Value* it) { return it->getType(); })), false);
  std::string name(lane_loop_prefix);
  raw_string_ostream(name) << *type;
  CallInst* call =
      wave.CreateCall(wave.GetInsertBlock()->getModule()->getOrInsertFunction(name, type), arguments);
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  if (!data) call->setOnlyReadsMemory();
  return call;
}

class LaneLoop {
 public:
  LaneLoop(const CallInst& call, IRBuilder<>& builder)
      : call_(call),
        builder_(builder),
        loads_(!call.getType()->isVoidTy()),
        lanes_(type_of(mask_argument)->getIntegerBitWidth()),
        scale_(cast<ConstantInt>(call.getArgOperand(call.arg_size() - 1))->getZExtValue()),
        data_type_(cast<FixedVectorType>(loads_ ? call.getType() : type_of(data_argument))),
        element_(data_type_->getElementType()),
        count_(data_type_->getNumElements() / lanes_),
        base_(argument(base_argument)),
        data_(loads_ ? function().getArg(0) : place_of(data_argument)),
        done_(new_block()) {}

  void emit() {
    Value* mask = argument(mask_argument);
    BasicBlock* by_lane = new_block();
    continue_if(builder_.CreateIsNull(builder_.CreateNot(mask)), by_lane);
    const uint64_t bytes = element_->getIntegerBitWidth() / 8;
    if (loads_) if_lanes_step_by(0, [&](Value* memory) { broadcast(memory); });
    if (count_ == 1 && scale_ && bytes % scale_ == 0)
      if_lanes_step_by(bytes / scale_, [&](Value* memory) { move(data_type_, memory, data_); });
    builder_.CreateBr(by_lane);
    builder_.SetInsertPoint(by_lane);
    move_each_lane(builder_.CreateZExt(mask, builder_.getInt64Ty()));
    builder_.SetInsertPoint(done_);
  }

 private:
  Function& function() const { return *builder_.GetInsertBlock()->getParent(); }
  BasicBlock* new_block() const { return BasicBlock::Create(call_.getContext(), "", &function()); }
  Type* type_of(LoopArgument which) const { return call_.getArgOperand(which)->getType(); }
  Value* place_of(LoopArgument which) const { return function().getArg(loads_ + which); }
  Value* read(Type* type, Value* place) const { return builder_.CreateAlignedLoad(type, place, Align()); }
  Value* argument(LoopArgument which) const { return read(type_of(which), place_of(which)); }

  Value* element_of(Value* vector, Type* element, Value* index) const {
    return builder_.CreateGEP(ArrayType::get(builder_.getInt8Ty(), element->getIntegerBitWidth() / 8), vector,
                              index);
  }

  Value* element_of(Value* vector, uint64_t index) const {
    return element_of(vector, element_, builder_.getInt64(index));
  }

  Value* index_of(Value* lane) const {
    Type* type = type_of(indices_argument)->getScalarType();
    return read(type, element_of(place_of(indices_argument), type, lane));
  }

  Value* memory_at(Value* index) const {
    Value* offset =
        builder_.CreateMul(builder_.CreateSExt(index, builder_.getInt64Ty()), builder_.getInt64(scale_));
    return builder_.CreateIntToPtr(builder_.CreateAdd(base_, offset), builder_.getPtrTy());
  }

  void move(Type* type, Value* memory, Value* slot) const {
    builder_.CreateAlignedStore(read(type, loads_ ? memory : slot), loads_ ? slot : memory, Align());
  }

  void continue_if(Value* condition, BasicBlock* otherwise) const {
    BasicBlock* next = new_block();
    builder_.CreateCondBr(condition, next, otherwise);
    builder_.SetInsertPoint(next);
  }

  // Ends the function by `access`, which gets the first lane's address.
  void if_lanes_step_by(uint64_t step, function_ref<void(Value*)> access) const {
    BasicBlock* otherwise = new_block();
    Value* first = index_of(builder_.getInt64(0));
    // The last lane rules most patterns out, and an index that wraps around too.
    Value* last = memory_at(index_of(builder_.getInt64(lanes_ - 1)));
    continue_if(
        builder_.CreateICmpEQ(
            last, builder_.CreatePtrAdd(memory_at(first), builder_.getInt64((lanes_ - 1) * step * scale_))),
        otherwise);
    Type* type = type_of(indices_argument);
    Value* expected =
        builder_.CreateAdd(builder_.CreateVectorSplat(lanes_, first),
                           builder_.CreateMul(builder_.CreateStepVector(type), ConstantInt::get(type, step)));
    Value* differences = builder_.CreateXor(argument(indices_argument), expected);
    continue_if(builder_.CreateIsNull(builder_.CreateOrReduce(differences)), otherwise);
    access(memory_at(first));
    builder_.CreateBr(done_);
    builder_.SetInsertPoint(otherwise);
  }

  void broadcast(Value* memory) const {
    for (uint64_t i = 0; i < count_; ++i)
      builder_.CreateAlignedStore(builder_.CreateVectorSplat(lanes_, read(element_, element_of(memory, i))),
                                  element_of(data_, i * lanes_), Align());
  }

  void move_each_lane(Value* mask) const {
    BasicBlock *start = builder_.GetInsertBlock(), *loop = new_block();
    builder_.CreateBr(loop);
    builder_.SetInsertPoint(loop);
    PHINode* left = builder_.CreatePHI(mask->getType(), 2);
    Value* lane = builder_.CreateBinaryIntrinsic(Intrinsic::cttz, left, builder_.getTrue());
    Value *memory = memory_at(index_of(lane)), *slot = element_of(data_, element_, lane);
    for (uint64_t i = 0; i < count_; ++i) move(element_, element_of(memory, i), element_of(slot, i * lanes_));
    Value* rest = builder_.CreateAnd(left, builder_.CreateSub(left, builder_.getInt64(1)));
    left->addIncoming(mask, start);
    left->addIncoming(rest, loop);
    builder_.CreateCondBr(builder_.CreateIsNull(rest), done_, loop);
  }

  const CallInst& call_;
  IRBuilder<>& builder_;
  const bool loads_;
  const unsigned lanes_;
  const uint64_t scale_;
  FixedVectorType* const data_type_;
  Type* const element_;
  const unsigned count_;  // of elements in a lane
  Value *const base_, *const data_;
  BasicBlock* const done_;
};

}  // namespace

Parts load_in_lane_loop(WaveBuilder& wave, LanePlaces places, Type* element, unsigned count) {
  const unsigned lanes = wave.layout.lanes;
  Value* all =
      call_lane_loop(wave, places, as_integers(FixedVectorType::get(element, count * lanes)), nullptr);
  Parts parts;
  for (unsigned i = 0; i < count; ++i)
    parts.push_back(wave.CreateBitCast(wave.slice(all, i * lanes, lanes), wave.wide(element)));
  return parts;
}

void store_in_lane_loop(WaveBuilder& wave, LanePlaces places, Value* vector) {
  call_lane_loop(wave, places, wave.getVoidTy(), wave.CreateBitCast(vector, as_integers(vector->getType())));
}

bool is_lane_loop(const Instruction& instruction) {
  auto* call = dyn_cast<CallInst>(&instruction);
  return call && call->getCalledOperand()->getName().starts_with(lane_loop_prefix);
}

bool is_built_into_lane_loop(const Use& argument) {
  return argument.getOperandNo() + 1 == cast<CallInst>(argument.getUser())->arg_size();
}

void define_lane_loop(const CallInst& call, IRBuilder<>& builder) { LaneLoop(call, builder).emit(); }

}  // namespace tercel::cpu
