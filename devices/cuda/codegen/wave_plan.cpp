#include "devices/cuda/codegen/wave_plan.h"

#include "devices/cuda/codegen/passes.h"

namespace tercel::cuda {
namespace {

using namespace llvm;

auto isolate(Function& function, function_ref<bool(CallInst&)> is_wave_operation) {
  DenseMap<const BasicBlock*, CallInst*> operations;
  // Backwards, so that each instruction moves once.
  for (auto calls = all<CallInst>(function); CallInst* call : reverse(calls)) {
    if (!is_wave_operation(*call)) continue;
    call->getParent()->splitBasicBlock(call->getNextNode());
    operations[call->getParent()->splitBasicBlock(call)] = call;
  }
  return operations;
}

// Whether threads can get different results from the same operands.
bool is_source_of_divergence(const Instruction& instruction) {
  if (isa<AllocaInst>(instruction) || instruction.isAtomic() || instruction.isVolatile()) return true;
  if (auto* load = dyn_cast<LoadInst>(&instruction))
    return is_contained({flat_as, private_as}, load->getPointerAddressSpace());
  auto* call = dyn_cast<CallInst>(&instruction);
  if (!call || calls(*call, launch_function)) return false;
  using namespace Intrinsic;
  return !call->doesNotAccessMemory() || is_lane_operation(*call) ||
         is_contained<ID>(
             {not_intrinsic, nvvm_read_ptx_sreg_tid_x, nvvm_read_ptx_sreg_tid_y, nvvm_read_ptx_sreg_tid_z},
             call->getIntrinsicID());
}

}  // namespace

WavePlan::WavePlan(Function& function, function_ref<bool(CallInst&)> is_wave_operation)
    : operations_(isolate(function, is_wave_operation)), schedule_(function), fork_(schedule_.size()) {
  cut();
}

void WavePlan::cut() {
  auto steps = schedule_.steps();
  // The next step that all lanes of `fork` reach with no wave operation on their way, or else `fork`.
  auto join_of = [&](unsigned fork) {
    for (unsigned step = fork + 1; step < steps.size() && steps[step].anchor >= fork; ++step) {
      if (operations_.contains(steps[step].block)) break;
      if (steps[step].anchor == fork && steps[step].reconverges) return step;
    }
    return fork;
  };

  for (unsigned first = 0; first < steps.size();) {
    Piece piece{first, first, operations_.lookup(steps[first].block)};
    for (unsigned join = 0; !piece.operation && (join = join_of(piece.last)) != piece.last; piece.last = join)
      std::fill(fork_.begin() + piece.last + 1, fork_.begin() + join + 1, piece.last);
    first = piece.last + 1;
    piece_index_.resize(first, pieces_.size());
    pieces_.push_back(piece);
  }
}

bool WavePlan::is_uniform(const Value* value) const {
  auto* argument = dyn_cast<Argument>(value);
  return argument ? argument->hasInRegAttr() : !varying_.contains(value);
}

bool WavePlan::varies(const Instruction& instruction, unsigned step) const {
  using namespace Intrinsic;
  if (is_contained<ID>({amdgcn_ballot, amdgcn_readlane, amdgcn_readfirstlane}, intrinsic_of(instruction)))
    return false;
  if (isa<PHINode>(instruction) && (piece_of(step).first == step ? schedule_.steps()[step].blends
                                                                 : divergent_forks_.contains(fork_[step])))
    return true;
  return is_source_of_divergence(instruction) ||
         !all_of(instruction.operand_values(), [&](const Value* operand) { return is_uniform(operand); });
}

void WavePlan::plan(bool starts_full) {
  starts_full_ = starts_full;
  // A thread whose lanes are inactive has not computed the condition, so it needs a vote to follow the
  // others.
  auto diverges = [&](const BranchInst& branch) {
    unsigned step = schedule_.index_of(branch.getParent());
    return piece_of(step).last == step &&
           (schedule_.steps()[step].diverges || !is_full(step) || !is_uniform(&branch));
  };
  auto diverging = [&] {
    return count_if(schedule_.steps(), [](const Schedule::Step& step) { return step.diverges; });
  };

  for (bool changed = true; std::exchange(changed, false);) {
    for (auto [index, step] : enumerate(schedule_.steps())) {
      for (const Instruction& instruction : *step.block)
        if (is_uniform(&instruction) && varies(instruction, index))
          changed |= varying_.insert(&instruction).second;
      if (index != piece_of(index).last && !is_uniform(step.block->getTerminator()))
        changed |= divergent_forks_.insert(fork_[index + 1]).second;
    }
    auto before = diverging();
    changed |= schedule_.plan(diverges);
    changed |= diverging() != before;
  }
}

}  // namespace tercel::cuda
