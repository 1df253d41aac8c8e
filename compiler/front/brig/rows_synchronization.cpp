// Atomic operations, signals, the indices of queues, fences and barriers.
#include "compiler/front/brig/rows.h"
#include "compiler/kernel_ir.h"
#include "core/queue/packet.h"

namespace tercel::brig {
namespace {

using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;

constexpr auto sequential = AtomicOrdering::SequentiallyConsistent;

// Where things are in AMD's signals and queues.
constexpr uint64_t signal_value = 8, write_index = 56, read_index = 128;

enum Operation : uint8_t { add = 0, cas = 2, load = 4, store = 8, wait = 13, timed_wait = 17, end = 21 };
enum Scope : uint8_t { group_scope = 3, system_scope = 5 };

// Atomics and signals

llvm::SyncScope::ID scope_of(Body& b, uint8_t scope) {
  constexpr const char* names[] = {"singlethread", "singlethread", "wavefront", "workgroup", "agent", ""};
  return b.getContext().getOrInsertSyncScopeID(names[std::min<uint8_t>(scope, system_scope)]);
}

// HSAIL's acquire and release are sequentially consistent.
Value* atomic(Body& b, uint8_t operation, Value* address, llvm::Type* type, Values x, uint8_t scope_code) {
  const AtomicOrdering order = b.it.order == 1 ? AtomicOrdering::Monotonic : sequential;
  const llvm::SyncScope::ID scope = scope_of(b, scope_code);
  const bool is_signed = b.it.type.is_signed();
  if (!type->isIntegerTy(32) && !type->isIntegerTy(64)) refuse("an atomic has 32 or 64 bits");
  const llvm::Align alignment(type->getIntegerBitWidth() / 8);
  if (operation == load) {
    llvm::LoadInst* loaded = b.CreateAlignedLoad(type, address, alignment);
    loaded->setAtomic(order, scope);
    return loaded;
  }
  if (operation == store) {
    b.CreateAlignedStore(x[0], address, alignment)->setAtomic(order, scope);
    return nullptr;
  }
  if (operation == cas)
    return b.CreateExtractValue(b.CreateAtomicCmpXchg(address, x[0], x[1], alignment, order, order, scope),
                                0);
  using enum AtomicRMWInst::BinOp;
  const AtomicRMWInst::BinOp updates[] = {
      Add,       And, BAD_BINOP, Xchg,     BAD_BINOP, is_signed ? Max : UMax, is_signed ? Min : UMin, Or,
      BAD_BINOP, Sub, UDecWrap,  UIncWrap, Xor};
  if (operation >= std::size(updates)) refuse("there is no atomic operation {}", operation);
  return b.CreateAtomicRMW(updates[operation], address, x[0], alignment, order, scope);
}

// The operation's own sources follow operand `place`, which is the first unless there is a result.
Value* atomic_at(Body& b, uint8_t operation, Value* address, size_t place, uint8_t scope) {
  llvm::SmallVector<Value*> x;
  while (x.size() < (operation == load ? 0U : operation == cas ? 2U : 1U))
    x.push_back(b.read(place + 1 + x.size(), b.it.type));
  Value* old = atomic(b, operation, address, b.result_type(), x, scope);
  return place ? old : nullptr;
}

template <uint8_t operation, uint64_t index, size_t place = 1>
Value* queue_index(Body& b, Values) {
  return atomic_at(b, operation, at(b, b.address(place), index), place, system_scope);
}

// In nanoseconds, as HSA's timestamps are.
Value* clock(Body& b, Values = {}) {
  return b.CreateMul(b.call_intrinsic(b.getInt64Ty(), intrinsic::readsteadycounter),
                     b.getInt64(ns_per_real_time_tick));
}

// Reads a word until `done` is true of it.
Value* poll(Body& b, Value* address, uint8_t scope, llvm::function_ref<Value*(Value*)> done) {
  Value* seen = nullptr;
  b.repeat([&] {
    emit<intrinsic::amdgcn_s_sleep>(b, b.getInt32(1));
    return done(seen = atomic(b, load, address, b.getInt64Ty(), {}, scope));
  });
  return seen;
}

template <size_t place>
Value* signal(Body& b, Values) {
  const uint8_t operation = b.it.operation;
  Value* address = at(b, b.CreateIntToPtr(b.read(place, u64), b.getPtrTy(global_as)), signal_value);
  if (operation < wait || operation >= end) {
    Value* old = atomic_at(b, operation, address, place, system_scope);
    if (operation != load)
      emit<intrinsic::amdgcn_s_sendmsg>(b, {b.getInt32(1), b.getInt32(0)});  // an interrupt
    return old;
  }
  using enum llvm::CmpInst::Predicate;
  Value *operand = b.read(2, u64), *start = operation >= timed_wait ? clock(b) : nullptr;
  return poll(b, address, system_scope, [&](Value* seen) {
    Value* holds =
        b.CreateICmp(std::array{ICMP_EQ, ICMP_NE, ICMP_SLT, ICMP_SGE}[(operation - wait) % 4], seen, operand);
    return start ? b.CreateOr(holds, b.CreateICmpUGE(b.CreateSub(clock(b), start), b.read(3, u64))) : holds;
  });
}

Value* fence(Body& b, uint8_t scope) {
  b.CreateFence(sequential, scope_of(b, scope));
  return nullptr;
}

// Barriers

template <intrinsic::ID id>
Value* barrier(Body& b, Values) {
  fence(b, group_scope);
  emit<id>(b);
  return fence(b, group_scope);
}

// An fbarrier's word counts its members and those that have arrived, in work-items, and then its rounds.
constexpr int64_t member = 1, arrival = 1 << 16, next_round = int64_t{1} << 32;

Value* fbarrier(Body& b, size_t index) {
  const Entry& operand = b.operand(index);
  return operand.kind == Kind::code_reference ? b.variable_at(operand.as<uint32_t>())
                                              : b.CreateIntToPtr(b.read(operand, u32), b.getPtrTy(local_as));
}

template <int64_t change, bool waits = false>
Value* count_in_fbarrier(Body& b, Values) {
  Value *word = fbarrier(b, 0), *old = nullptr;
  b.repeat([&] {
    old = atomic(b, load, word, b.getInt64Ty(), {}, group_scope);
    Value* changed = b.CreateAdd(old, b.getInt64(change));
    Value* arrived = b.CreateAnd(changed, next_round - arrival);
    Value* complete = b.CreateICmpEQ(b.CreateLShr(arrived, 16), b.CreateAnd(changed, arrival - 1));
    changed =
        b.CreateSelect(complete, b.CreateAdd(b.CreateSub(changed, arrived), b.getInt64(next_round)), changed);
    return b.CreateICmpEQ(atomic(b, cas, word, b.getInt64Ty(), {old, changed}, group_scope), old);
  });
  if (waits)
    poll(b, word, group_scope,
         [&](Value* seen) { return b.CreateICmpUGE(b.CreateXor(seen, old), b.getInt64(next_round)); });
  return nullptr;
}

// clang-format off
constexpr Row synchronization_table[] = {
    {73, "atomic", any, "", ROW { return atomic_at(b, b.it.operation, b.address(1), 1, b.it.scope); }},
    {74, "atomicnoret", any, "", ROW { return atomic_at(b, b.it.operation, b.address(0), 0, b.it.scope); }},
    {75, "signal", any, "", signal<1>},
    {76, "signalnoret", any, "", signal<0>},
    {77, "memfence", any, "", ROW { return fence(b, b.it.scope); }},
    {81, "imagefence", any, "", ROW { return fence(b, group_scope); }},
    {87, "barrier", any, "", barrier<intrinsic::amdgcn_s_barrier>},
    {88, "wavebarrier", any, "", barrier<intrinsic::amdgcn_wave_barrier>},
    {89, "arrivefbar", any, "", count_in_fbarrier<arrival>},
    {90, "initfbar", any, "",
     ROW { return atomic(b, store, fbarrier(b, 0), b.getInt64Ty(), b.getInt64(0), group_scope); }},
    {91, "joinfbar", any, "", count_in_fbarrier<member>},
    {92, "leavefbar", any, "", count_in_fbarrier<-member>},
    {93, "releasefbar", any, "", ROW { return nullptr; }},
    {94, "waitfbar", any, "", count_in_fbarrier<arrival, true>},
    {95, "ldf", integers, "", ROW { return as_number(b, fbarrier(b, 1)); }},
    {121, "addqueuewriteindex", any, "", queue_index<add, write_index>},
    {122, "casqueuewriteindex", any, "", queue_index<cas, write_index>},
    {123, "ldqueuereadindex", any, "", queue_index<load, read_index>},
    {124, "ldqueuewriteindex", any, "", queue_index<load, write_index>},
    {125, "stqueuereadindex", any, "", queue_index<store, read_index, 0>},
    {126, "stqueuewriteindex", any, "", queue_index<store, write_index, 0>},
    {127, "clock", any, "", clock},
};
// clang-format on

}  // namespace

std::span<const Row> synchronization_rows() { return synchronization_table; }

}  // namespace tercel::brig
