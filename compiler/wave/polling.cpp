#include "compiler/wave/polling.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/passes.h"
#include "compiler/support.h"

namespace tercel {
namespace {

using namespace llvm;

constexpr const char* poll_metadata = "tercel.poll";

// The usual way to build an atomic operation: swap in a value made from the last one seen, until it works.
// Failing means that someone else got on, so it never waits.
bool retries_update(const AtomicCmpXchgInst& swap, const Loop& loop) {
  const Value* expected = swap.getCompareOperand();
  while (auto* cast = dyn_cast<CastInst>(expected)) expected = cast->getOperand(0);
  auto* carried = dyn_cast<PHINode>(expected);
  return carried && carried->getParent() == loop.getHeader();
}

bool is_wait_count(const Instruction* instruction) {
  const auto* fence = dyn_cast<FenceInst>(instruction);
  return fence ? fence->getSyncScopeID() == SyncScope::SingleThread : is_wave_barrier(*instruction);
}

// What a loop has that makes the compiler read an address again in each iteration.
struct Rereading {
  explicit Rereading(const Loop& loop) {
    for (BasicBlock* block : loop.blocks())
      for (Instruction& instruction : *block) {
        has_wait_count |= is_wait_count(&instruction);
        has_fence |= isa<FenceInst>(instruction) && !is_wait_count(&instruction);
        if (auto* store = dyn_cast<StoreInst>(&instruction))
          has_global_store |= store->isSimple() && store->getPointerAddressSpace() == global_as;
        has_barrier |= is_barrier(instruction);
      }
  }

  // The fences around a barrier are no sign of waiting. In machine code a wait count may be all that is left
  // of a fence, but a store that may alias is the likelier reason.
  bool is_meant(const LoadInst& load) const {
    const bool may_alias = has_global_store && load.getPointerAddressSpace() == global_as;
    return !has_barrier && (has_fence || (has_wait_count && !may_alias));
  }

  bool has_fence = false, has_wait_count = false, has_global_store = false, has_barrier = false;
};

// Finds the values that may be the same in each iteration, whether or not the optimiser has moved them out of
// the loop. Those that may not are made from their own earlier value, as a counter is, or from such a one.
class Repeats {
 public:
  explicit Repeats(const Loop& loop) : loop_(loop) {}

  bool may_repeat(const Value* value) {
    SmallSetVector<const Value*, 8> choices;
    choices.insert(value);
    for (size_t i = 0; i < choices.size(); ++i) {
      // A condition or a mask only says which lanes take which value.
      if (loop_.isLoopInvariant(choices[i]) || choices[i]->getType()->isIntegerTy(1)) continue;
      const auto* instruction = cast<Instruction>(choices[i]);
      if (isa<PHINode, SelectInst>(instruction))
        choices.insert_range(instruction->operand_values());
      else if (!may_compute_again(*instruction))
        return false;
    }
    return true;
  }

 private:
  bool may_compute_again(const Instruction& instruction) {
    if (auto [known, is_new] = known_.try_emplace(&instruction, false); !is_new) return known->second;
    const bool repeats =
        all_of(instruction.operand_values(), [&](const Value* it) { return may_repeat(it); });
    return known_[&instruction] = repeats;
  }

  const Loop& loop_;
  DenseMap<const Instruction*, bool> known_;
};

bool may_see_other_waves(const Instruction& instruction, const Loop& loop, const Rereading& rereading,
                         Repeats& repeats) {
  if (auto* swap = dyn_cast<AtomicCmpXchgInst>(&instruction)) return !retries_update(*swap, loop);
  if (auto* load = dyn_cast<LoadInst>(&instruction))
    return !load->isSimple() || (rereading.is_meant(*load) && repeats.may_repeat(load->getPointerOperand()));
  if (auto* call = dyn_cast<CallInst>(&instruction))
    return defined_callee(*call) && !call->doesNotAccessMemory();
  return isa<AtomicRMWInst>(instruction);
}

// Such as `i < limits->count`, where a store that may alias keeps the load in the loop.
bool compares_counter_to_bound(const Instruction& instruction, const Loop& loop) {
  auto is_counter = [&](Value* value) {
    PHINode* phi = dyn_cast<PHINode>(value);
    BinaryOperator* next = dyn_cast<BinaryOperator>(value);
    Value *start = nullptr, *step = nullptr;
    const bool recurs = phi ? matchSimpleRecurrence(phi, next, start, step)
                            : next && matchSimpleRecurrence(next, phi, start, step);
    return recurs && phi->getParent() == loop.getHeader() && next->getOpcode() == Instruction::Add &&
           loop.isLoopInvariant(step);
  };
  auto is_bound = [](Value* value) { return isa<LoadInst>(value) && cast<LoadInst>(value)->isSimple(); };
  const auto* compare = dyn_cast<ICmpInst>(&instruction);
  return compare && compare->isRelational() && any_of(compare->operands(), is_counter) &&
         any_of(compare->operands(), is_bound);
}

// Whether counting alone decides when the loop ends, so that it waits for nothing.
bool is_counted(const Loop& loop, const DominatorTree& dominators) {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  const BasicBlock* latch = loop.getLoopLatch();
  if (!latch || exiting.empty()) return false;
  SetVector<const Instruction*> causes;
  for (BasicBlock* block : exiting) {
    if (!dominators.dominates(block, latch)) return false;
    causes.insert(block->getTerminator());
  }
  for (size_t i = 0; i < causes.size(); ++i) {
    const Instruction* cause = causes[i];
    if (compares_counter_to_bound(*cause, loop)) continue;
    if (cause->mayReadOrWriteMemory() || (isa<PHINode>(cause) && cause->getParent() != loop.getHeader()))
      return false;
    for (const Value* operand : cause->operand_values())
      if (!loop.isLoopInvariant(operand)) causes.insert(cast<Instruction>(operand));
  }
  return true;
}

// Whether the load may give what the write has put in memory, in this lane or in another.
bool may_relay(Instruction& write, LoadInst& load) {
  const Value *from = accessed_pointer(write), *to = load.getPointerOperand();
  const unsigned written = from->getType()->getPointerAddressSpace(), read = load.getPointerAddressSpace();
  if (written != read && written != flat_as && read != flat_as) return false;
  from = getUnderlyingObject(from);
  to = getUnderlyingObject(to);
  auto is_object = [](const Value* it) {
    return isa<AllocaInst>(it) || (isa<GlobalVariable>(it) && !cast<GlobalVariable>(it)->isDeclaration());
  };
  return from == to || !is_object(from) || !is_object(to);
}

// The reads of what other waves write, if they decide a branch in the loop.
SmallVector<Instruction*> polls_of(const Loop& loop) {
  const Rereading rereading(loop);
  Repeats repeats(loop);
  SmallVector<Instruction*> reads;
  SmallVector<LoadInst*> other_loads;
  for (BasicBlock* block : loop.blocks())
    for (Instruction& instruction : *block) {
      if (may_see_other_waves(instruction, loop, rereading, repeats))
        reads.push_back(&instruction);
      else if (auto* load = dyn_cast<LoadInst>(&instruction))
        other_loads.push_back(load);
    }
  SetVector<Instruction*> dependent(from_range, reads);
  for (size_t i = 0; i < dependent.size(); ++i) {
    Instruction* cause = dependent[i];
    if (isa<BranchInst, SwitchInst>(cause)) return reads;
    for (User* user : cause->users()) {
      auto* effect = cast<Instruction>(user);
      if (!loop.contains(effect)) continue;
      dependent.insert(effect);
      // One lane may poll for all, and pass on what it finds.
      if (!accessed_pointer(*effect) || isa<LoadInst>(effect) || accessed_pointer(*effect) == cause) continue;
      erase_if(other_loads,
               [&](LoadInst* load) { return may_relay(*effect, *load) && dependent.insert(load); });
    }
  }
  return {};
}

}  // namespace

bool hoist_wait_counts(Function& function) {
  const LoopInfo loops{DominatorTree(function)};
  bool changed = false;
  for (Loop* loop : loops.getLoopsInPreorder()) {
    SmallVector<Instruction*> writes;
    for (BasicBlock* block : loop->blocks())
      for (Instruction& instruction : *block)
        if (instruction.mayWriteToMemory()) writes.push_back(&instruction);
    BasicBlock* before = loop->getLoopPredecessor();
    if (writes.empty() || !all_of(writes, is_wait_count) || !before || !polls_of(*loop).empty()) continue;
    SmallVector<BasicBlock*> exits;
    loop->getUniqueExitBlocks(exits);
    // A wave barrier does all that a fence does.
    auto* barrier = find_if(writes, IsaPred<CallInst>);
    const Instruction* kept = barrier == writes.end() ? writes[0] : *barrier;
    kept->clone()->insertBefore(before->getTerminator()->getIterator());
    for (BasicBlock* exit : exits) kept->clone()->insertBefore(exit->getFirstInsertionPt());
    for (Instruction* fence : writes) fence->eraseFromParent();
    changed = true;
  }
  return changed;
}

void mark_polling(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (Loop* loop : loops.getLoopsInPreorder()) {
    const SmallVector<Instruction*> polls = polls_of(*loop);
    if (polls.empty() || is_counted(*loop, dominators)) continue;
    for (Instruction* poll : polls) poll->setMetadata(poll_metadata, MDNode::get(function.getContext(), {}));
    SmallVector<BasicBlock*> latches;
    loop->getLoopLatches(latches);
    BasicBlock* back = SplitBlockPredecessors(loop->getHeader(), latches, "", &dominators, &loops);
    IRBuilder<> builder(back->getTerminator());
    builder.CreateIntrinsic(Intrinsic::amdgcn_s_sleep, {}, {builder.getInt32(0)});
  }
}

bool is_poll(const Instruction& access) { return access.hasMetadata(poll_metadata); }

}  // namespace tercel
