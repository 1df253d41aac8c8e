// Machine code takes a branch if any lane wants to, and the other lanes go along and do nothing. Where that
// can be proved, those lanes take the other side instead, as they did in the source.

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/passes.h"
#include "compiler/support.h"

namespace tercel {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

// A test of whether `wish` holds in any lane.
struct Vote {
  static std::optional<Vote> of(Value* test) {
    CmpPredicate predicate;
    Value* wish = nullptr;
    if (!match(test, m_ICmp(predicate, m_Intrinsic<Intrinsic::amdgcn_ballot>(m_Value(wish)), m_Zero())) ||
        !ICmpInst::isEquality(predicate))
      return std::nullopt;
    return Vote{wish, predicate == ICmpInst::ICMP_NE};
  }

  Value* wish;
  bool if_any;  // the test's result when it does
};

// Follows a lane that goes along against its wish, until it is where the other side leads. What it holds is
// a constant, a value as it was at the branch, or null if it may be anything.
class Bystander {
 public:
  // `loop` is the one that the branch repeats, if it does.
  Bystander(BranchInst& branch, Vote vote, const DominatorTree& dominators, const Loop* loop)
      : fork_(branch.getParent()),
        end_(branch.getSuccessor(vote.if_any)),
        start_(branch.getSuccessor(!vote.if_any)),
        wish_(vote.wish),
        dominators_(dominators),
        loop_(loop) {}

  bool does_nothing() {
    blocks_.insert(start_);
    for (changed_ = true; std::exchange(changed_, false);)
      for (size_t i = 0; i < blocks_.size();)  // it grows meanwhile
        if (BasicBlock* block = blocks_[i++]; !is_inside(block) || !run(*block)) return false;
    return arrives_unchanged();
  }

 private:
  bool is_inside(const BasicBlock* block) const {
    return loop_ ? loop_->contains(block)
                 : dominators_.properlyDominates(fork_, block) || only_returns(block);
  }

  Value* at_branch(Value* value) const {
    if (isa<Constant>(value)) return value;
    if (value->getType()->isIntegerTy(1))
      if (std::optional<bool> implied = isImpliedCondition(wish_, value, fork_->getDataLayout(), false))
        return ConstantInt::getBool(value->getType(), *implied);
    auto* choice = dyn_cast<SelectInst>(value);
    return choice && choice->getCondition() == wish_ ? at_branch(choice->getFalseValue()) : value;
  }

  Value* now(Value* value) const {
    auto* instruction = dyn_cast<Instruction>(value);
    return instruction && is_inside(instruction->getParent()) ? held_.lookup(value) : at_branch(value);
  }

  static Value* meet(Value* a, Value* b) {
    if (isa_and_present<UndefValue>(a)) return b;
    return a == b || isa_and_present<UndefValue>(b) ? a : nullptr;
  }

  // By the edges that the lane may have taken.
  Value* arriving(PHINode& phi) const {
    Value* value = phi.getParent() == start_ ? at_branch(phi.getIncomingValueForBlock(fork_))
                                             : PoisonValue::get(phi.getType());
    for (auto [from, incoming] : zip_equal(phi.blocks(), phi.incoming_values()))
      if (edges_.contains({from, phi.getParent()})) value = meet(value, now(incoming));
    return value;
  }

  Value* result_of(Instruction& instruction) const {
    if (auto* phi = dyn_cast<PHINode>(&instruction)) return arriving(*phi);
    if (instruction.mayReadOrWriteMemory() || isa<CallInst>(instruction)) return nullptr;
    auto operands = to_vector(map_range(instruction.operand_values(), [&](Value* it) { return now(it); }));
    auto is = [&](unsigned index, auto pattern) {
      return operands[index] && match(operands[index], pattern);
    };
    if (isa<SelectInst>(instruction))
      return is(0, m_One()) ? operands[1] : is(0, m_Zero()) ? operands[2] : meet(operands[1], operands[2]);
    if (instruction.isBitwiseLogicOp())
      for (unsigned i : {0, 1}) {
        const unsigned opcode = instruction.getOpcode();
        if (is(i, m_Zero())) return operands[opcode == Instruction::And ? i : 1 - i];
        if (is(i, m_AllOnes()) && opcode != Instruction::Xor)
          return operands[opcode == Instruction::Or ? i : 1 - i];
      }
    if (all_of(operands, IsaAndPresentPred<Constant>))
      return ConstantFoldInstOperands(&instruction, to_vector(map_range(operands, CastTo<Constant>)),
                                      fork_->getDataLayout());
    const bool is_as_before = loop_ && dominators_.dominates(instruction.getParent(), fork_) &&
                              equal(operands, instruction.operand_values());
    return is_as_before ? at_branch(&instruction) : nullptr;
  }

  bool is_idle(Instruction& instruction) const {
    auto* call = dyn_cast<CallInst>(&instruction);
    if (intrinsic_of(instruction) == Intrinsic::amdgcn_ballot)
      return now(call->getArgOperand(0)) == ConstantInt::getFalse(call->getContext());
    return isa<FenceInst>(instruction) || is_wave_barrier(instruction) ||
           (!instruction.mayHaveSideEffects() && !(call && call->isConvergent()));
  }

  bool run(BasicBlock& block) {
    for (Instruction& instruction : make_range(block.begin(), block.getTerminator()->getIterator())) {
      if (!is_idle(instruction)) return false;
      Value* result = result_of(instruction);
      auto [place, is_new] = held_.try_emplace(&instruction, result);
      result = meet(place->second, result);
      changed_ |= is_new || result != place->second;
      place->second = result;
    }
    auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    if (!branch) return isa<ReturnInst>(block.getTerminator()) && only_returns(end_);
    auto* decided =
        branch->isConditional() ? dyn_cast_if_present<ConstantInt>(now(branch->getCondition())) : nullptr;
    for (auto [side, next] : enumerate(successors(&block))) {
      if (decided && side != decided->isZero()) continue;
      changed_ |= edges_.insert({&block, next}).second;
      if (next != end_) blocks_.insert(next);
    }
    return true;
  }

  bool arrives_unchanged() const {
    auto is_kept = [&](Value* held, Value* before) {
      return isa_and_present<UndefValue>(held) || held == at_branch(before);
    };
    for (PHINode& phi : end_->phis())
      if (!is_kept(arriving(phi), phi.getIncomingValueForBlock(fork_))) return false;
    if (!loop_) return true;
    auto is_read_after = [&](const Use& use) {
      auto* user = cast<Instruction>(use.getUser());
      return !loop_->contains(isa<PHINode>(user) ? cast<PHINode>(user)->getIncomingBlock(use)
                                                 : user->getParent());
    };
    return all_of(held_, [&](auto entry) {
      return is_kept(entry.second, entry.first) || none_of(entry.first->uses(), is_read_after);
    });
  }

  BasicBlock *fork_, *end_, *start_;
  Value* wish_;
  const DominatorTree& dominators_;
  const Loop* loop_;
  SetVector<BasicBlock*> blocks_;
  DenseSet<std::pair<BasicBlock*, BasicBlock*>> edges_;
  DenseMap<Value*, Value*> held_;
  bool changed_ = false;
};

// A lane may hold a lock there, and must not be moved out of the loop in which the others wait for it.
bool synchronizes(const Loop& loop) {
  return any_of(loop.blocks(), [](const BasicBlock* block) {
    return any_of(*block, [](const Instruction& it) {
      return (it.isAtomic() && !isa<FenceInst>(it)) || it.isVolatile();
    });
  });
}

// The votes that the lane's own wish decides.
bool fold_votes(Function& function) {
  bool changed = false;
  for (ICmpInst* test : all<ICmpInst>(function)) {
    const std::optional<Vote> vote = Vote::of(test);
    if (!vote) continue;
    auto* known = dyn_cast<ConstantInt>(vote->wish);
    test->replaceUsesWithIf(
        ConstantInt::getBool(test->getType(), (!known || known->isOne()) == vote->if_any), [&](Use& use) {
          const bool is_decided =
              known || match(use.getUser(), m_c_LogicalAnd(m_Specific(test), m_Specific(vote->wish)));
          changed |= is_decided;
          return is_decided;
        });
  }
  return changed;
}

}  // namespace

bool recover_branches(Function& function) {
  bool changed = fold_votes(function);
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  for (BranchInst* branch : all<BranchInst>(function)) {
    const std::optional<Vote> vote =
        branch->isConditional() ? Vote::of(branch->getCondition()) : std::nullopt;
    if (!vote || branch->getSuccessor(0) == branch->getSuccessor(1)) continue;
    const Loop* loop = loops.getLoopFor(branch->getParent());
    if (loop && synchronizes(*loop->getOutermostLoop())) continue;
    const bool repeats = loop && branch->getSuccessor(!vote->if_any) == loop->getHeader() &&
                         !loop->contains(branch->getSuccessor(vote->if_any));
    if (!Bystander(*branch, *vote, dominators, repeats ? loop : nullptr).does_nothing()) continue;
    branch->setCondition(vote->wish);
    if (!vote->if_any) branch->swapSuccessors();
    changed = true;
  }
  return changed;
}

}  // namespace tercel
