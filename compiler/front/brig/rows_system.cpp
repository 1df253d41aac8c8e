// Instructions for memory, signals, queues, images, control flow, lanes and the launch's geometry.
#include <bit>

#include "compiler/front/brig/rows.h"
#include "compiler/kernel_ir.h"
#include "core/queue/packet.h"

namespace tercel::brig {
namespace {

using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;

constexpr uint8_t integers = Type::integer, any = 0;
constexpr auto sequential = AtomicOrdering::SequentiallyConsistent;

// Where things are in AMD's signals and queues.
constexpr uint64_t signal_value = 8, write_index = 56, read_index = 128;

enum Operation : uint8_t { add = 0, cas = 2, load = 4, store = 8, wait = 13, timed_wait = 17, end = 21 };
enum Scope : uint8_t { group_scope = 3, system_scope = 5 };

Value* at(Body& b, Value* pointer, uint64_t offset) {
  return b.CreateConstGEP1_64(b.getInt8Ty(), pointer, offset);
}
Value* as_number(Body& b, Value* pointer) { return b.CreatePtrToInt(pointer, b.result_type()); }
Value* widened(Body& b, Value* x) { return b.CreateZExtOrTrunc(x, b.result_type()); }

template <intrinsic::ID id>
Value* emit(Body& b, Values x = {}) {
  b.call_intrinsic(b.getVoidTy(), id, x);
  return nullptr;
}

// Memory

template <bool stores>
Value* transfer(Body& b, Values) {
  Value* first = b.address(1);
  for (uint64_t offset = 0; const Entry& part : b.elements(0)) {
    Value* address = at(b, first, offset);
    llvm::Align alignment = commonAlignment(llvm::MaybeAlign(b.it.alignment).valueOrOne(), offset);
    if (stores)
      b.CreateAlignedStore(b.read(part, b.it.type), address, alignment);
    else
      b.write(part, b.it.type, b.CreateAlignedLoad(b.result_type(), address, alignment));
    offset += b.it.type.bits() / 8;
  }
  return nullptr;
}

Value* null_in(Body& b, unsigned space) {
  return llvm::ConstantInt::getSigned(b.result_type(), is_window(space) ? -1 : 0);
}

Value* change_segment(Body& b, Value* address, unsigned from, unsigned to) {
  return as_number(b, b.CreateAddrSpaceCast(b.CreateIntToPtr(address, b.getPtrTy(from)), b.getPtrTy(to)));
}

// Null is in every segment.
Value* is_in_segment(Body& b, Values x) {
  Value* flat = b.CreateIntToPtr(x[0], b.getPtrTy());
  Value* group = b.call_intrinsic(b.getInt1Ty(), intrinsic::amdgcn_is_shared, flat);
  Value* own = b.call_intrinsic(b.getInt1Ty(), intrinsic::amdgcn_is_private, flat);
  unsigned space = address_space_of(b.it.segment);
  return b.CreateOr(b.CreateIsNull(flat), space == local_as     ? group
                                          : space == private_as ? own
                                                                : b.CreateNot(b.CreateOr(group, own)));
}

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

// Lanes

Value* ballot(Body& b, Value* condition) {
  return b.call_intrinsic(b.getInt64Ty(), intrinsic::amdgcn_ballot, condition);
}

Value* count_lower_lanes(Body& b, Value* mask) {
  llvm::Type* word = b.getInt32Ty();
  Value* low = b.call_intrinsic(word, intrinsic::amdgcn_mbcnt_lo, {b.CreateTrunc(mask, word), b.getInt32(0)});
  return b.call_intrinsic(word, intrinsic::amdgcn_mbcnt_hi,
                          {b.CreateTrunc(b.CreateLShr(mask, 32), word), low});
}

Value* lane_mask(Body& b, Values x) {
  for (Value* mask = ballot(b, x[0]); const Entry& part : b.elements(0))
    b.write(part, u64, std::exchange(mask, b.getInt64(0)));
  return nullptr;
}

Value* permute(Body& b, Values x) {
  const bool is_flag = b.it.type.bits() < 32;
  Value* words = b.CreateBitCast(is_flag ? b.CreateZExt(x[0], b.getInt32Ty()) : x[0],
                                 llvm::FixedVectorType::get(b.getInt32Ty(), divide_up(b.it.type.bits(), 32)));
  for (unsigned i = 0; i < b.lanes_of(words); ++i)
    words = b.CreateInsertElement(words,
                                  b.call_intrinsic(b.getInt32Ty(), intrinsic::amdgcn_ds_bpermute,
                                                   {b.CreateShl(x[1], 2), b.CreateExtractElement(words, i)}),
                                  i);
  return b.CreateSelect(x[3], x[2],
                        is_flag ? b.CreateTrunc(b.CreateExtractElement(words, uint64_t{0}), x[0]->getType())
                                : b.CreateBitCast(words, x[0]->getType()));
}

// Images. A handle is the address of a descriptor, and the device libraries do the rest.

template <char action>  // 'l'oad, 's'tore or 'r'ead through a sampler
Value* image(Body& b, Values) {
  constexpr const char* geometries[] = {"1D", "2D", "3D", "1Da", "2Da", "1Db", "2Dd", "2Dad"};
  if (b.it.operation >= std::size(geometries)) refuse("there is no geometry {}", b.it.operation);
  if (b.it.type.bits() != 32)
    refuse<FinalizeResult::Outcome::failed>("only texels of 32-bit types are supported");
  // The libraries take one element as it is, and three as four.
  auto gather = [&](const std::vector<Entry>& parts, Type type, llvm::Type* element) {
    if (parts.size() == 1) return b.CreateBitCast(b.read(parts[0], type), element);
    Value* all =
        llvm::Constant::getNullValue(llvm::FixedVectorType::get(element, std::bit_ceil(parts.size())));
    for (auto [index, part] : llvm::enumerate(parts))
      all = b.CreateInsertElement(all, b.CreateBitCast(b.read(part, type), element), index);
    return all;
  };
  if (action == 'r' && b.it.source_type.element_class() != Type::real)
    refuse<FinalizeResult::Outcome::failed>("only floating-point coordinates are supported");
  llvm::SmallVector<Value*> arguments;
  while (arguments.size() < (action == 'r' ? 2 : 1))
    arguments.push_back(b.CreateIntToPtr(b.read(1 + arguments.size(), u64), b.getPtrTy(constant_as)));
  arguments.push_back(gather(b.elements(1 + arguments.size()), b.it.source_type,
                             action == 'r' ? b.getFloatTy() : b.getInt32Ty()));
  std::vector<Entry> channels = b.elements(0);
  Value* texel = gather(channels, b.it.type, b.getFloatTy());
  if (action == 's') arguments.push_back(texel);

  auto* type =
      llvm::FunctionType::get(action == 's' ? b.getVoidTy() : texel->getType(),
                              llvm::map_to_vector(arguments, [](Value* x) { return x->getType(); }), false);
  std::string name = fmt::format("__ockl_image_{}_{}",
                                 action == 'l'   ? "load"
                                 : action == 's' ? "store"
                                                 : "sample",
                                 geometries[b.it.operation]);
  texel = b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(name, type), arguments);
  for (auto [index, channel] : llvm::enumerate(channels))
    if (action != 's')
      b.write(channel, b.it.type, channels.size() == 1 ? texel : b.CreateExtractElement(texel, index));
  return nullptr;
}

// The launch

Value* packet_field(Body& b, size_t offset, llvm::Type* type) {
  return b.CreateLoad(
      type, at(b, b.call_intrinsic(b.getPtrTy(constant_as), intrinsic::amdgcn_dispatch_ptr), offset));
}

using PerAxis = Value* (*)(Body&, unsigned axis);

Value* grid_size(Body& b, unsigned axis) {
  return packet_field(b, offsetof(DispatchPacket, grid) + 4 * axis, b.getInt32Ty());
}
Value* group_size(Body& b, unsigned axis) {
  return b.CreateZExt(packet_field(b, offsetof(DispatchPacket, group) + 2 * axis, b.getInt16Ty()),
                      b.getInt32Ty());
}
Value* group_id(Body& b, unsigned axis) {
  return b.call_intrinsic(b.getInt32Ty(), intrinsic::amdgcn_workgroup_id_x + axis);
}
Value* item_id(Body& b, unsigned axis) {
  return b.call_intrinsic(b.getInt32Ty(), intrinsic::amdgcn_workitem_id_x + axis);
}
Value* group_start(Body& b, unsigned axis) { return b.CreateMul(group_id(b, axis), group_size(b, axis)); }
Value* absolute_id(Body& b, unsigned axis) { return b.CreateAdd(group_start(b, axis), item_id(b, axis)); }

Value* own_group_size(Body& b, unsigned axis) {
  return b.CreateBinaryIntrinsic(intrinsic::umin, group_size(b, axis),
                                 b.CreateSub(grid_size(b, axis), group_start(b, axis)));
}

Value* group_count(Body& b, unsigned axis) {
  return b.CreateAdd(b.CreateUDiv(b.CreateSub(grid_size(b, axis), b.getInt32(1)), group_size(b, axis)),
                     b.getInt32(1));
}

template <PerAxis value>
Value* along(Body& b, Values) {
  return widened(b, value(b, b.number(1, 3)));
}

template <PerAxis id, PerAxis size>
Value* flattened(Body& b, Values) {
  Value* flat = widened(b, id(b, 2));
  for (unsigned axis : {1, 0})
    flat = b.CreateAdd(b.CreateMul(flat, widened(b, size(b, axis))), widened(b, id(b, axis)));
  return flat;
}

constexpr Row rows[] = {{42, "lda", integers, "", ROW{return as_number(b, b.address(1));
}  // namespace
}  // namespace tercel::brig
, {66, "segmentp", any, "s", is_in_segment},
    {67, "ftos", integers, "s", ROW{return change_segment(b, x[0], flat_as, address_space_of(b.it.segment));
}
}
, {68, "stof", integers, "s", ROW{return change_segment(b, x[0], address_space_of(b.it.segment), flat_as);
}
}
, {71, "ld", any, "", transfer<false>}, {72, "st", any, "", transfer<true>},
    {73, "atomic", any, "", ROW{return atomic_at(b, b.it.operation, b.address(1), 1, b.it.scope);
}
}
, {74, "atomicnoret", any, "", ROW{return atomic_at(b, b.it.operation, b.address(0), 0, b.it.scope);
}
}
, {75, "signal", any, "", signal<1>}, {76, "signalnoret", any, "", signal<0>},
    {77, "memfence", any, "", ROW{return fence(b, b.it.scope);
}
}
, {78, "rdimage", any, "", image<'r'>}, {79, "ldimage", any, "", image<'l'>},
    {80, "stimage", any, "", image<'s'>}, {81, "imagefence", any, "", ROW{return fence(b, group_scope);
}
}
, {82, "queryimage"}, {83, "querysampler"}, {84, "cbr", any, "", ROW{return b.branch(b.read(0, b1), 1);
}
}
, {85, "br", any, "", ROW{return b.branch(nullptr, 0);
}
}
, {86, "sbr", integers, "", ROW{return b.branch_by_index(b.read(0, b.it.type));
}
}
, {87, "barrier", any, "", barrier<intrinsic::amdgcn_s_barrier>},
    {88, "wavebarrier", any, "", barrier<intrinsic::amdgcn_wave_barrier>},
    {89, "arrivefbar", any, "", count_in_fbarrier<arrival>},
    {90, "initfbar", any, "",
     ROW{return atomic(b, store, fbarrier(b, 0), b.getInt64Ty(), b.getInt64(0), group_scope);
}
}
, {91, "joinfbar", any, "", count_in_fbarrier<member>},
    {92, "leavefbar", any, "", count_in_fbarrier<-member>}, {93, "releasefbar", any, "", ROW{return nullptr;
}
}
, {94, "waitfbar", any, "", count_in_fbarrier<arrival, true>},
    {95, "ldf", integers, "", ROW{return as_number(b, fbarrier(b, 1));
}
}
, {96, "activelanecount", integers, "c",
   ROW{return widened(b, b.CreateUnaryIntrinsic(intrinsic::ctpop, ballot(b, x[0])));
}
}
, {97, "activelaneid", any, "", ROW{return count_lower_lanes(b, ballot(b, b.getTrue()));
}
}
, {98, "activelanemask", any, "c", lane_mask}, {99, "activelanepermute", Type::raw, "tutc", permute},
    {100, "call", any, "", ROW{return b.call(nullptr);
}
}
, {101, "scall", integers, "t", ROW{return b.call(x[0]);
}
}
, {102, "icall"}, {103, "ret", any, "", ROW{return b.leave();
}
}
, {104, "alloca"}, {105, "currentworkgroupsize", integers, "", along<own_group_size>},
    {106, "currentworkitemflatid", integers, "", flattened<item_id, own_group_size>},
    {107, "dim", any, "", ROW{return b.CreateAnd(b.CreateLShr(packet_field(b, 0, b.getInt32Ty()), 16), 3);
}
}
, {108, "gridgroups", integers, "", along<group_count>}, {109, "gridsize", integers, "", along<grid_size>},
    {110, "packetcompletionsig", any, "",
     ROW{return packet_field(b, offsetof(DispatchPacket, completion_signal), b.getInt64Ty());
}
}
, {111, "packetid"}, {112, "workgroupid", integers, "", along<group_id>},
    {113, "workgroupsize", integers, "", along<group_size>},
    {114, "workitemabsid", integers, "", along<absolute_id>},
    {115, "workitemflatabsid", integers, "", flattened<absolute_id, grid_size>},
    {116, "workitemflatid", integers, "", flattened<item_id, group_size>},
    {117, "workitemid", integers, "", along<item_id>}, {118, "cleardetectexcept"}, {119, "getdetectexcept"},
    {120, "setdetectexcept"}, {121, "addqueuewriteindex", any, "", queue_index<add, write_index>},
    {122, "casqueuewriteindex", any, "", queue_index<cas, write_index>},
    {123, "ldqueuereadindex", any, "", queue_index<load, read_index>},
    {124, "ldqueuewriteindex", any, "", queue_index<load, write_index>},
    {125, "stqueuereadindex", any, "", queue_index<store, read_index, 0>},
    {126, "stqueuewriteindex", any, "", queue_index<store, write_index, 0>}, {127, "clock", any, "", clock},
    {128, "cuid"}, {129, "debugtrap", any, "", emit<intrinsic::trap>},
    {130, "groupbaseptr", any, "", ROW{return b.getInt32(0);
}
}
, {131, "kernargbaseptr", integers, "",
   ROW{return as_number(b, b.call_intrinsic(b.getPtrTy(constant_as), intrinsic::amdgcn_kernarg_segment_ptr));
}
}
, {132, "laneid", any, "", ROW{return count_lower_lanes(b, b.getInt64(UINT64_MAX));
}
}
, {133, "maxcuid"}, {134, "maxwaveid"},
    {135, "nullptr", integers, "", ROW{return null_in(b, address_space_of(b.it.segment));
}
}
, {136, "waveid"},
}
;

}  // namespace

std::span<const Row> system_rows() { return rows; }

}  // namespace tercel::brig
