#include "devices/cpu/codegen/x86/widen_masks.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/passes.h"

namespace tercel::cpu {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

bool is_mask(const Value* value) {
  return value->getType()->isVectorTy() && value->getType()->isIntOrIntVectorTy(1);
}

// Instructions that make a mask out of masks.
bool is_logic(const Instruction& instruction) {
  return is_mask(&instruction) && (instruction.isBitwiseLogicOp() ||
                                   isa<PHINode, SelectInst, FreezeInst, ShuffleVectorInst>(instruction));
}

class Widener : IRBuilder<> {
 public:
  Widener(Function& function, const Simd& simd)
      : IRBuilder<>(function.getContext()), function_(function), simd_(simd) {}

  void run() {
    SmallVector<Instruction*> order;
    for (BasicBlock* block : ReversePostOrderTraversal(&function_))
      append_range(order, make_pointer_range(*block));
    for (Instruction* instruction : order) {
      SetInsertPoint(instruction);
      if (is_logic(*instruction))
        wide_[instruction] = rebuild(*instruction);
      else
        use_wide_masks(*instruction);
    }
    for (Instruction* instruction : order)
      if (auto* phi = dyn_cast<PHINode>(instruction); phi && is_mask(phi))
        for (auto [value, from] : zip(phi->incoming_values(), phi->blocks()))
          cast<PHINode>(wide_[phi])->addIncoming(wide(value), from);
  }

 private:
  Type* wide_type(Value* mask) { return mask->getType()->getWithNewType(getInt32Ty()); }

  Value* wide(Value* mask) {
    if (auto* constant = dyn_cast<Constant>(mask))
      return CreateSExt(
          Constant::replaceUndefsWith(
              isa<UndefValue>(mask) ? Constant::getNullValue(mask->getType()) : constant, getFalse()),
          wide_type(mask));
    Value*& known = wide_[mask];
    if (known) return known;
    auto* instruction = dyn_cast<Instruction>(mask);
    return known = IRBuilder<>(instruction ? instruction->getNextNode() : &function_.getEntryBlock().front())
                       .CreateSExt(mask, wide_type(mask));
  }

  Value* rebuild(Instruction& logic) {
    auto operand = [&](unsigned index) { return wide(logic.getOperand(index)); };
    if (isa<PHINode>(logic)) return CreatePHI(wide_type(&logic), logic.getNumOperands());
    if (isa<FreezeInst>(logic)) return operand(0);
    if (auto* shuffle = dyn_cast<ShuffleVectorInst>(&logic)) {
      // A splat of one condition is best made from the scalar.
      if (Value* condition = getSplatValue(shuffle))
        return CreateVectorSplat(shuffle->getType()->getElementCount(), CreateSExt(condition, getInt32Ty()));
      return CreateShuffleVector(operand(0), operand(1), shuffle->getShuffleMask());
    }
    if (!isa<SelectInst>(logic))
      return CreateBinOp(cast<BinaryOperator>(logic).getOpcode(), operand(0), operand(1));
    if (!is_mask(logic.getOperand(0))) return CreateSelect(logic.getOperand(0), operand(1), operand(2));
    if (match(logic.getOperand(1), m_One())) return CreateOr(operand(0), operand(2));
    return CreateOr(CreateAnd(operand(0), operand(1)), CreateAnd(CreateNot(operand(0)), operand(2)));
  }

  // To ask whether any or all lanes are set, fold the registers together and look at one.
  bool fold_test(Instruction& test) {
    Value* mask = nullptr;
    CmpPredicate predicate;
    const APInt* bits = nullptr;
    if (!match(&test, m_ICmp(predicate, m_BitCast(m_Value(mask)), m_APInt(bits))) || !is_mask(mask) ||
        !ICmpInst::isEquality(predicate) || !(bits->isZero() || bits->isAllOnes()) ||
        bits->getBitWidth() % simd_.lanes)
      return false;
    Value* folded = nullptr;
    for (unsigned lane = 0; lane < bits->getBitWidth(); lane += simd_.lanes) {
      Value* piece = CreateShuffleVector(wide(mask), createSequentialMask(lane, simd_.lanes, 0));
      folded = !folded ? piece : bits->isZero() ? CreateOr(folded, piece) : CreateAnd(folded, piece);
    }
    Value* signs = CreateBitCast(CreateIsNeg(folded), getIntNTy(simd_.lanes));
    test.replaceAllUsesWith(CreateICmp(predicate, signs, getInt(bits->trunc(simd_.lanes))));
    return true;
  }

  void use_wide_masks(Instruction& user) {
    if (fold_test(user)) return;
    for (Use& use : user.operands()) {
      if (!is_mask(use) || isa<Constant>(use)) continue;
      // A comparison that is used where it is made already has the width that suits it.
      auto* maker = dyn_cast<Instruction>(use);
      if (!maker || is_logic(*maker) || maker->getParent() != user.getParent())
        use.set(CreateIsNeg(wide(use)));
    }
  }

  Function& function_;
  const Simd& simd_;
  DenseMap<Value*, Value*> wide_;
};

}  // namespace

void widen_masks(Function& function, const Simd& simd) {
  if (!simd.has_mask_registers && !function.isDeclaration()) Widener(function, simd).run();
}

}  // namespace tercel::cpu
