// Atomic updates that the GPU's own instructions would get wrong.

#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "devices/cuda/codegen/passes.h"
#include "devices/cuda/relay_abi.h"

namespace tercel::cuda {
namespace {

using namespace llvm;
using relay::Desk, relay::Operation, relay::Slot;

// Beside a float this large, a denormal is under half an ulp, and a sum that is not 0 is normal.
constexpr double least_safe_addend = 0x1p-100;
constexpr unsigned poll_sleep_ns = 200;

bool may_be_global(Instruction& update) {
  return is_contained({global_as, flat_as}, accessed_pointer(update)->getType()->getPointerAddressSpace());
}

BasicBlock* new_block(IRBuilder<>& builder) {
  return BasicBlock::Create(builder.getContext(), "", builder.GetInsertBlock()->getParent());
}

// Makes the update by a loop of compare-and-swap.
void update_by_swapping(AtomicRMWInst& update) {
  IRBuilder<> builder(&update);
  Type *type = update.getType(), *bits = builder.getIntNTy(update.getDataLayout().getTypeSizeInBits(type));
  BasicBlock *before = update.getParent(), *loop = before->splitBasicBlock(&update),
             *done = loop->splitBasicBlock(&update);
  loop->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(before->getTerminator());
  Value* first =
      builder.CreateAlignedLoad(bits, update.getPointerOperand(), update.getAlign(), /*isVolatile=*/true);
  builder.SetInsertPoint(loop);
  PHINode* expected = builder.CreatePHI(bits, 2);
  Value* old = builder.CreateBitOrPointerCast(expected, type);
  Value* wanted = builder.CreateBitOrPointerCast(
      buildAtomicRMWValue(update.getOperation(), builder, old, update.getValOperand()), bits);
  // What changes nothing need not contend.
  BasicBlock* swap = new_block(builder);
  builder.CreateCondBr(builder.CreateICmpEQ(wanted, expected), done, swap);
  builder.SetInsertPoint(swap);
  Value* outcome = builder.CreateAtomicCmpXchg(update.getPointerOperand(), expected, wanted,
                                               update.getAlign(), AtomicOrdering::Monotonic,
                                               AtomicOrdering::Monotonic, update.getSyncScopeID());
  expected->addIncoming(first, before);
  expected->addIncoming(builder.CreateExtractValue(outcome, 0), swap);
  builder.CreateCondBr(builder.CreateExtractValue(outcome, 1), done, loop);
  replace(update, old);
}

std::optional<Operation> operation_of(const Instruction& atomic) {
  auto* update = dyn_cast<AtomicRMWInst>(&atomic);
  if (!update) return Operation::compare_and_swap;
  if (update->isFloatingPointOperation() && !update->getType()->isFloatTy() &&
      !update->getType()->isDoubleTy())
    return std::nullopt;
  switch (update->getOperation()) {
  case AtomicRMWInst::Xchg: return Operation::exchange;
  case AtomicRMWInst::Add: return Operation::add;
  case AtomicRMWInst::Sub: return Operation::subtract;
  case AtomicRMWInst::And: return Operation::bitwise_and;
  case AtomicRMWInst::Or: return Operation::bitwise_or;
  case AtomicRMWInst::Xor: return Operation::bitwise_xor;
  case AtomicRMWInst::Min: return Operation::signed_min;
  case AtomicRMWInst::Max: return Operation::signed_max;
  case AtomicRMWInst::UMin: return Operation::unsigned_min;
  case AtomicRMWInst::UMax: return Operation::unsigned_max;
  case AtomicRMWInst::UIncWrap: return Operation::increment;
  case AtomicRMWInst::UDecWrap: return Operation::decrement;
  case AtomicRMWInst::FAdd: return Operation::real_add;
  case AtomicRMWInst::FMin: return Operation::real_min;
  case AtomicRMWInst::FMax: return Operation::real_max;
  default: return std::nullopt;
  }
}

// The GPU's side of relay_abi.h.
class Asker : public IRBuilder<> {
 public:
  using IRBuilder<>::IRBuilder;

  Value* is_pinned(Value* address) {
    Value* frame = CreateAnd(CreateLShr(address, relay::frame_bits), relay::frame_count - 1);
    Value* word = CreateGEP(getInt32Ty(), field(desk(), offsetof(Desk, pinned_frames)), CreateLShr(frame, 5));
    // No bit that matters changes while the kernel runs.
    LoadInst* bits = CreateLoad(getInt32Ty(), word);
    bits->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(getContext(), {}));
    return CreateTrunc(CreateLShr(bits, CreateAnd(CreateTrunc(frame, getInt32Ty()), 31)), getInt1Ty());
  }

  // {i64 old, i1 is_done} (i64 address, i64 operand, i64 expected, i32 operation, i32 bytes)
  static Function* function_in(Module& module) {
    constexpr const char* name = "cuda.relay";
    if (Function* known = module.getFunction(name)) return known;
    Asker body(module.getContext());
    Type *wide = body.getInt64Ty(), *word = body.getInt32Ty();
    Function* function = Function::Create(
        FunctionType::get(StructType::get(wide, body.getInt1Ty()), {wide, wide, wide, word, word}, false),
        Function::InternalLinkage, name, module);
    body.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
    body.ask(*function);
    return function;
  }

 private:
  void ask(Function& function) {
    Type* wide = getInt64Ty();
    Value* ticket =
        CreateAtomicRMW(AtomicRMWInst::Add, field(desk(), offsetof(Desk, tickets)), getInt64(1), {},
                        AtomicOrdering::Monotonic, getContext().getOrInsertSyncScopeID("device"));
    Value *index = CreateURem(ticket, getInt64(relay::slot_count)),
          *earlier = CreateUDiv(ticket, getInt64(relay::slot_count)), *use = CreateAdd(earlier, getInt64(1));
    Value* uses = CreateGEP(wide, field(desk(), offsetof(Desk, uses)), index);
    Value* slots = CreateLoad(getPtrTy(global_as), field(desk(), offsetof(Desk, slots)));
    Value* slot = CreatePtrAdd(slots, CreateMul(index, getInt64(sizeof(Slot))));
    await(uses, earlier);
    constexpr size_t places[] = {offsetof(Slot, address), offsetof(Slot, operand), offsetof(Slot, expected),
                                 offsetof(Slot, operation), offsetof(Slot, bytes)};
    for (auto [argument, place] : zip_equal(function.args(), places))
      CreateStore(&argument, field(slot, place), /*isVolatile=*/true);
    publish(field(slot, offsetof(Slot, asked)), use);
    await(field(slot, offsetof(Slot, answered)), use);
    Value* answer[] = {
        CreateLoad(wide, field(slot, offsetof(Slot, old)), /*isVolatile=*/true),
        CreateIsNotNull(CreateLoad(getInt32Ty(), field(slot, offsetof(Slot, is_done)), /*isVolatile=*/true))};
    publish(uses, use);
    CreateAggregateRet(answer, std::size(answer));
  }

  Value* desk() { return CreateLoad(getPtrTy(global_as), launch_field(*this, offsetof(LaunchHeader, desk))); }
  Value* field(Value* record, size_t offset) { return CreatePtrAdd(record, getInt64(offset)); }

  void publish(Value* place, Value* count) {
    CreateFence(AtomicOrdering::AcquireRelease);
    CreateStore(count, place, /*isVolatile=*/true);
  }

  void await(Value* place, Value* count) {
    BasicBlock *test = new_block(*this), *sleep = new_block(*this), *done = new_block(*this);
    CreateBr(test);
    SetInsertPoint(test);
    CreateCondBr(CreateICmpEQ(CreateLoad(getInt64Ty(), place, /*isVolatile=*/true), count), done, sleep);
    SetInsertPoint(sleep);
    CreateIntrinsic(Intrinsic::nvvm_nanosleep, {getInt32(poll_sleep_ns)});
    CreateBr(test);
    SetInsertPoint(done);
    CreateFence(AtomicOrdering::AcquireRelease);
  }
};

Value* is_pinned(Instruction& atomic) {
  Asker builder(&atomic);
  return builder.is_pinned(builder.CreatePtrToInt(accessed_pointer(atomic), builder.getInt64Ty()));
}

void relay_if_pinned(Instruction& atomic, Operation operation) {
  auto* swap = dyn_cast<AtomicCmpXchgInst>(&atomic);
  Value* operand = atomic.getOperand(swap ? 2 : 1);
  Type* type = operand->getType();
  const unsigned bits = atomic.getDataLayout().getTypeSizeInBits(type);
  Instruction* ask = SplitBlockAndInsertIfThen(is_pinned(atomic), atomic.getIterator(), false,
                                               MDBuilder(atomic.getContext()).createUnlikelyBranchWeights());
  BasicBlock *own = atomic.getParent(), *done = own->splitBasicBlock(atomic.getNextNode());

  IRBuilder<> builder(ask);
  auto widened = [&](Value* it) {
    return builder.CreateZExt(builder.CreateBitOrPointerCast(it, builder.getIntNTy(bits)),
                              builder.getInt64Ty());
  };
  Value* expected = swap ? widened(swap->getCompareOperand()) : builder.getInt64(0);
  Value* answer = builder.CreateCall(
      Asker::function_in(*atomic.getModule()),
      {builder.CreatePtrToInt(accessed_pointer(atomic), builder.getInt64Ty()), widened(operand), expected,
       builder.getInt32(std::to_underlying(operation)), builder.getInt32(bits / 8)});
  Value* old = builder.CreateExtractValue(answer, 0);
  Value* result = builder.CreateBitOrPointerCast(builder.CreateTrunc(old, builder.getIntNTy(bits)), type);
  if (swap)
    result =
        builder.CreateInsertValue(builder.CreateInsertValue(PoisonValue::get(swap->getType()), result, 0),
                                  builder.CreateICmpEQ(old, expected), 1);
  BasicBlock* asking = builder.CreateCondBr(builder.CreateExtractValue(answer, 1), done, own)->getParent();
  ask->eraseFromParent();

  PHINode* either = PHINode::Create(atomic.getType(), 2, "", done->begin());
  atomic.replaceAllUsesWith(either);
  either->addIncoming(&atomic, own);
  either->addIncoming(result, asking);
}

}  // namespace

void keep_denormal_sums(Function& function) {
  for (AtomicRMWInst* update : all<AtomicRMWInst>(function)) {
    if (update->getOperation() != AtomicRMWInst::FAdd || !update->getType()->isFloatTy() ||
        !may_be_global(*update))
      continue;
    IRBuilder<> builder(update);
    Value* size = builder.CreateUnaryIntrinsic(Intrinsic::fabs, update->getValOperand());
    Value* is_tiny = builder.CreateFCmpOLT(size, ConstantFP::get(size->getType(), least_safe_addend));
    update_by_swapping(cast<AtomicRMWInst>(fork(*update, is_tiny)));
  }
}

bool relay_pinned_updates(Module& module) {
  auto updates = [&] {
    SmallVector<Instruction*> found;
    for (Function& function : module)
      for (Instruction& it : instructions(function))
        if (isa<AtomicRMWInst, AtomicCmpXchgInst>(it) && may_be_global(it)) found.push_back(&it);
    return found;
  };
  for (Instruction* atomic : updates())
    if (!operation_of(*atomic)) update_by_swapping(cast<AtomicRMWInst>(fork(*atomic, is_pinned(*atomic))));
  const SmallVector<Instruction*> relayed = updates();
  for (Instruction* atomic : relayed)
    if (const std::optional<Operation> operation = operation_of(*atomic))
      relay_if_pinned(*atomic, *operation);
  return !relayed.empty();
}

}  // namespace tercel::cuda
