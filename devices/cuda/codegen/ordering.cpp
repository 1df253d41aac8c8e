// Gives threads the order that a wave's accesses have.

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/wave/meetings.h"
#include "compiler/wave/polling.h"
#include "compiler/wave/separators.h"
#include "devices/cuda/codegen/passes.h"

namespace tercel::cuda {
namespace {

using namespace llvm;

bool accesses(Instruction& instruction, ArrayRef<unsigned> spaces) {
  Value* pointer = accessed_pointer(instruction);
  return pointer && is_contained(spaces, pointer->getType()->getPointerAddressSpace());
}

SyncScope::ID nvptx_scope(const Instruction& atomic) {
  return atomic.getContext().getOrInsertSyncScopeID(is_within_group(atomic)                   ? "block"
                                                    : scope_name(atomic).starts_with("agent") ? "device"
                                                                                              : "");
}

bool is_wait(const Instruction& instruction) {
  auto* fence = dyn_cast<FenceInst>(&instruction);
  return fence && fence->getOrdering() == AtomicOrdering::Release;
}

// The rule for find_separators(). Machine code releases by waiting for its stores, which it also does for
// other reasons. A fence costs far more than that wait, so there is one only between two stores.
struct ReleaseRule {
  enum class Pending : uint8_t { nothing, stored, released };

  static bool merge(Pending& into, Pending from) { return std::exchange(into, std::max(into, from)) < from; }
  static void enter(const BasicBlock&, Pending&) {}
  static bool matters(const Instruction& instruction) { return instruction.mayReadOrWriteMemory(); }

  static bool step(Instruction& instruction, Pending& pending) {
    if (is_wait(instruction) || is_barrier(instruction)) {
      if (pending != Pending::nothing) pending = is_wait(instruction) ? Pending::released : Pending::stored;
    } else if (isa<FenceInst>(instruction)) {
      if (scope_name(instruction).empty()) pending = Pending::nothing;
    } else if (instruction.mayWriteToMemory() &&
               (defined_callee(instruction) || accesses(instruction, {global_as, flat_as}))) {
      if (pending == Pending::released) return false;
      pending = defined_callee(instruction) ? Pending::released : Pending::stored;
    }
    return true;
  }
};

void place_releases(Function& function) {
  using enum ReleaseRule::Pending;
  ReleaseRule rule;
  const bool is_kernel = function.getCallingConv() == CallingConv::AMDGPU_KERNEL;
  for (Instruction* place : find_separators(function, rule, is_kernel ? nothing : stored))
    IRBuilder<>(place).CreateFence(AtomicOrdering::AcquireRelease);
  for (FenceInst* fence : all<FenceInst>(function))
    if (is_wait(*fence)) fence->eraseFromParent();
}

// The variable in group memory that a volatile or atomic load or store of a whole word is in, or null.
const Value* signalling_variable(Instruction& access) {
  Value* pointer = getLoadStorePointerOperand(&access);
  if (!pointer || !(access.isVolatile() || access.isAtomic())) return nullptr;
  Type* type = getLoadStoreType(&access);
  if (!(type->isIntegerTy(32) || type->isIntegerTy(64)) ||
      8 * getLoadStoreAlignment(&access).value() < type->getIntegerBitWidth())
    return nullptr;
  const Value* variable = getUnderlyingObject(pointer);
  return variable->getType()->getPointerAddressSpace() == local_as ? variable : nullptr;
}

// Waves may hand over through a word of group memory that one of them spins on. PTX's loads and stores of it
// become the same instructions as plain ones, which NVIDIA's tools report as a race. Its updates do not.
void signal_with_updates(Function& function) {
  SmallPtrSet<const Value*, 4> polled;
  for (LoadInst* load : all<LoadInst>(function))
    if (is_poll(*load)) polled.insert(signalling_variable(*load));
  polled.erase(nullptr);

  SyncScope::ID group = function.getContext().getOrInsertSyncScopeID("workgroup");
  for (Instruction* access : all<Instruction>(function)) {
    if (!polled.contains(signalling_variable(*access))) continue;
    auto* store = dyn_cast<StoreInst>(access);
    const AtomicOrdering order = order_of(*access);
    AtomicRMWInst* update = IRBuilder<>(access).CreateAtomicRMW(
        store ? AtomicRMWInst::Xchg : AtomicRMWInst::Or, getLoadStorePointerOperand(access),
        store ? store->getValueOperand() : Constant::getNullValue(access->getType()), {},
        isStrongerThanMonotonic(order) ? order : AtomicOrdering::Monotonic, group);
    update->setVolatile(true);
    if (!store) access->replaceAllUsesWith(update);
    access->eraseFromParent();
  }
}

// NVPTX ignores the ordering of most atomics.
void relax(Instruction& atomic) {
  constexpr auto relaxed = AtomicOrdering::Monotonic;
  const AtomicOrdering order = order_of(atomic);
  if (auto* load = dyn_cast<LoadInst>(&atomic)) load->setOrdering(relaxed);
  if (auto* store = dyn_cast<StoreInst>(&atomic)) store->setOrdering(relaxed);
  if (auto* update = dyn_cast<AtomicRMWInst>(&atomic)) update->setOrdering(relaxed);
  if (auto* swap = dyn_cast<AtomicCmpXchgInst>(&atomic)) {
    swap->setSuccessOrdering(relaxed);
    swap->setFailureOrdering(relaxed);
  }
  // Only its own group sees group memory.
  SyncScope::ID scope = accesses(atomic, {local_as}) ? atomic.getContext().getOrInsertSyncScopeID("block")
                                                     : nvptx_scope(atomic);
  // Managed memory is the GPU's alone while it is there, and the host makes the updates of pinned memory.
  bool narrows = scope == SyncScope::System && !isa<LoadInst, StoreInst>(atomic);
  setAtomicSyncScopeID(&atomic, narrows ? atomic.getContext().getOrInsertSyncScopeID("device") : scope);
  bool sequential = order == AtomicOrdering::SequentiallyConsistent;
  if (isReleaseOrStronger(order))
    IRBuilder<>(&atomic).CreateFence(sequential ? order : AtomicOrdering::Release, scope);
  if (isAcquireOrStronger(order) && !isa<StoreInst>(atomic))
    IRBuilder<>(atomic.getNextNode()).CreateFence(AtomicOrdering::Acquire, scope);
}

// PTX has no atomics on a thread's own memory.
void make_plain(Instruction& atomic) {
  if (auto* load = dyn_cast<LoadInst>(&atomic)) return load->setAtomic(AtomicOrdering::NotAtomic);
  if (auto* store = dyn_cast<StoreInst>(&atomic)) return store->setAtomic(AtomicOrdering::NotAtomic);
  isa<AtomicRMWInst>(atomic) ? lowerAtomicRMWInst(cast<AtomicRMWInst>(&atomic))
                             : lowerAtomicCmpXchgInst(cast<AtomicCmpXchgInst>(&atomic));
}

}  // namespace

void order_lanes(Module& module, const Promise& promise) {
  SmallVector<CallInst*> hints;
  for (Function& function : module)
    copy_if(all<CallInst>(function), std::back_inserter(hints),
            [](CallInst* it) { return is_wave_barrier(*it); });
  for (Instruction* meeting : promise.meetings)
    IRBuilder<>(meeting).CreateIntrinsic(Intrinsic::amdgcn_wave_barrier, {});
  for (CallInst* hint : hints) hint->eraseFromParent();
}

void lower_memory_order(Function& function, bool lifted) {
  for (FenceInst* fence : all<FenceInst>(function))
    if (belongs_to_barrier(*fence) || is_within_wave(*fence)) fence->eraseFromParent();
  if (lifted)
    place_releases(function);
  else
    signal_with_updates(function);
  // With no fence left in its loop, the driver would move a plain load out of it.
  for (LoadInst* load : all<LoadInst>(function))
    if (is_poll(*load) && !load->isAtomic()) load->setVolatile(true);
  for (Instruction* atomic : all<Instruction>(function)) {
    if (!atomic->isAtomic()) continue;
    if (isa<FenceInst>(atomic))
      setAtomicSyncScopeID(atomic, nvptx_scope(*atomic));
    else
      accesses(*atomic, {global_as, flat_as, local_as}) ? relax(*atomic) : make_plain(*atomic);
  }
}

}  // namespace tercel::cuda
