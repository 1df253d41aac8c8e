// Loads, stores and atomics. A family says where an access goes, and a transfer what it moves.

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SaveAndRestore.h>

#include "compiler/lifter/rows.h"
#include "compiler/support.h"

namespace tercel::lifter {
namespace {

using llvm::Align, llvm::AtomicRMWInst, llvm::StringRef, llvm::Type, llvm::Value;
using Access = llvm::function_ref<Value*(Value* pointer)>;

enum class Family { global, flat, scratch, buffer, group };

// In a buffer descriptor's last word. Only the descriptor of private memory has it.
constexpr uint32_t adds_lane_number = 1 << 23;

Value* pointer_to(Machine& machine, unsigned space, Value* address) {
  if (space != private_as) return machine.CreateIntToPtr(address, machine.getPtrTy(space));
  return machine.CreatePtrAdd(machine.scratch, address);
}

Value* access_flat(Machine& machine, U64 address, Access access) {
  auto in = [&](unsigned space) {
    return access(pointer_to(machine, space, space == global_as ? address.value : U32(address).value));
  };
  U32 aperture(address >> 32);
  return machine.branch(
      equal(aperture, group_aperture).value, [&] { return in(local_as); },
      [&] {
        if (!machine.scratch) return in(global_as);
        return machine.branch(
            equal(aperture, private_aperture).value, [&] { return in(private_as); },
            [&] { return in(global_as); });
      });
}

// The operands are the data, the lane's offset, the descriptor and the wave's offset. The access starts
// `skip` bytes further on.
Value* access_buffer(Machine& machine, unsigned skip, unsigned bytes, Access access) {
  auto word = [&](unsigned index) { return U32(machine.read_word(machine.operand(2), index)); };
  U32 offset = (machine.modifier("offen") ? U32(machine.read(machine.operand(1))) : U32(0)) +
               (machine.number("offset") + skip);
  U32 wave_offset(machine.read(machine.operand(3)));
  auto raw = [&] {
    U64 address = U64(machine.pair(word(0).value, (word(1) & 0xffff).value)) + U64(wave_offset) + U64(offset);
    Value* value = nullptr;
    Bool inside = offset < word(2);
    if (machine.environment.generation > 9) {
      // The descriptor chooses the check: against the stride, for any records at all, or against the size.
      U32 check = word(3) >> 28 & 3;
      U64 last = U64(offset) + (bytes - 1);
      inside = choose(equal(check, 3), last + U64(wave_offset) < U64(word(2)),
                      ~equal(word(2), 0) & (~equal(check, 0) | (last < U64(word(1) >> 16 & 0x3fff))));
    }
    return machine.branch(
        inside.value, [&] { return value = access(pointer_to(machine, global_as, address.value)); },
        [&] { return value ? llvm::Constant::getNullValue(value->getType()) : nullptr; });
  };
  if (!machine.scratch) return raw();
  // The wave's offset counts the bytes of all its lanes.
  auto stack = [&] {
    U32 frame = (word(0) + wave_offset) >> llvm::Log2_32(machine.environment.wave_size);
    return access(pointer_to(machine, private_as, (frame + offset).value));
  };
  return machine.branch((~equal(word(3) & adds_lane_number, 0)).value, stack, raw);
}

// Runs `access` in the active lanes. The address is operand `at`, and a scalar base is the last operand.
Value* access_memory(Machine& machine, Family family, unsigned at, unsigned bytes, Access access,
                     unsigned skip = 0) {
  for (const char* cache_policy : {"glc", "slc", "dlc", "sc0", "sc1", "nt"}) machine.modifier(cache_policy);
  return machine.branch(machine.active(), [&]() -> Value* {
    if (family == Family::buffer) return access_buffer(machine, skip, bytes, access);
    const Operand &address = machine.operand(at), &base = machine.instruction->operands.back();
    int64_t offset = machine.number("offset");
    auto in = [&](unsigned space, auto number) {
      return access(pointer_to(machine, space, (number + offset).value));
    };
    if (family == Family::group) return in(local_as, U32(machine.read(address)));
    if (family == Family::flat)
      return access_flat(machine, U64(machine.read(address, U64::kind)) + offset, access);
    if (family == Family::scratch) {
      if (machine.scratch) return in(private_as, U32(machine.read(base)) + U32(machine.read(address)));
      return machine.refuse("the kernel has no private memory"), in(local_as, U32(0));
    }
    if (base.kind == Operand::null) return in(global_as, U64(machine.read(address, U64::kind)));
    return in(global_as, U64(machine.read(base, U64::kind)) + U64(U32(machine.read(address))));
  });
}

struct Transfer {
  const char* names;  // the suffixes on different targets
  unsigned bytes;
  bool is_signed = false;
  int half = -1;  // of the register, if only a half is used

  Type* type(Machine& machine) const {
    return bytes > 4 ? static_cast<Type*>(llvm::FixedVectorType::get(machine.getInt32Ty(), bytes / 4))
                     : machine.getIntNTy(8 * bytes);
  }
  Align alignment() const { return Align(std::min(bytes, 4U)); }
};

constexpr Transfer words[] = {
    {"dword b32", 4}, {"dwordx2 b64", 8}, {"dwordx3 b96", 12}, {"dwordx4 b128", 16}};
constexpr Transfer narrow_loads[] = {
    {"ubyte u8", 1},
    {"sbyte i8", 1, true},
    {"ushort u16", 2},
    {"sshort i16", 2, true},
    {"ubyte_d16 d16_u8 u8_d16", 1, false, 0},
    {"ubyte_d16_hi d16_hi_u8 u8_d16_hi", 1, false, 1},
    {"sbyte_d16 d16_i8 i8_d16", 1, true, 0},
    {"sbyte_d16_hi d16_hi_i8 i8_d16_hi", 1, true, 1},
    {"short_d16 d16_b16 u16_d16", 2, false, 0},
    {"short_d16_hi d16_hi_b16 u16_d16_hi", 2, false, 1},
};
constexpr Transfer narrow_stores[] = {
    {"byte b8", 1},
    {"short b16", 2},
    {"byte_d16_hi d16_hi_b8 b8_d16_hi", 1, false, 1},
    {"short_d16_hi d16_hi_b16 b16_d16_hi", 2, false, 1},
};

// An access that goes past the caches is how a wave watches memory.
bool is_coherent(Machine& machine, Value* pointer) {
  return pointer->getType()->getPointerAddressSpace() != private_as &&
         (machine.modifier("glc") || machine.modifier("sc0") || machine.modifier("sc1"));
}

void write_words(Machine& machine, const Operand& destination, unsigned first, Value* value) {
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  for (unsigned i = 0; i < (vector ? vector->getNumElements() : 1); ++i)
    machine.write_word(destination, first + i, vector ? machine.CreateExtractElement(value, i) : value);
}

Value* read_data(Machine& machine, const Operand& source, const Transfer& transfer) {
  Type* type = transfer.type(machine);
  if (!type->isVectorTy())
    return machine.CreateTrunc(machine.CreateLShr(machine.read(source), transfer.half > 0 ? 16 : 0), type);
  Value* data = llvm::PoisonValue::get(type);
  for (unsigned i = 0; i < transfer.bytes / 4; ++i)
    data = machine.CreateInsertElement(data, machine.read_word(source, i), i);
  return data;
}

// Other lanes of the wave may read the store at once, which one lane's IR does not show.
void order_lanes(Machine& machine) {
  machine.CreateFence(llvm::AtomicOrdering::AcquireRelease, llvm::SyncScope::SingleThread);
}

// A buffer checks the range of each word by itself.
void transfer_buffer_words(Machine& machine, unsigned count, bool stores) {
  const Operand& data = machine.operand(0);
  for (unsigned i = 0; i < count; ++i) {
    Value* word = stores ? machine.read_word(data, i) : nullptr;
    auto access = [&](Value* pointer) -> Value* {
      if (!stores)
        return machine.CreateAlignedLoad(machine.getInt32Ty(), pointer, Align(4),
                                         is_coherent(machine, pointer));
      machine.CreateAlignedStore(word, pointer, Align(4));
      return nullptr;
    };
    if (Value* loaded = access_memory(machine, Family::buffer, 1, 4, access, 4 * i))
      machine.write_word(data, i, loaded);
  }
}

// A flat load as a call. In line it is three loads and their branches, which is too much to compile where
// there are hundreds, as in the device libraries' printf.
Value* load_flat_out_of_line(Machine& machine, const Transfer& transfer) {
  llvm::Module& module = *machine.GetInsertBlock()->getModule();
  std::string name = fmt::format("flat_load.{}", transfer.bytes);
  Type* type = transfer.type(machine);
  U64 address = U64(machine.read(machine.operand(1), U64::kind)) + machine.number("offset");
  if (!module.getFunction(name)) {
    auto* signature = llvm::FunctionType::get(
        type, {machine.getPtrTy(private_as), machine.getInt1Ty(), machine.getInt64Ty()}, false);
    auto* function = llvm::Function::Create(signature, llvm::Function::InternalLinkage, name, module);
    function->addFnAttr(llvm::Attribute::Cold);
    Machine body(*function, machine.environment);
    llvm::SaveAndRestore lifting(current_machine, &body);
    body.scratch = function->getArg(0);
    body.CreateRet(body.branch(function->getArg(1), [&] {
      return access_flat(body, U64(function->getArg(2)), [&](Value* pointer) {
        return body.CreateAlignedLoad(type, pointer, transfer.alignment());
      });
    }));
  }
  return machine.CreateCall(module.getFunction(name), {machine.scratch, machine.active(), address.value});
}

void load(Machine& machine, Family family, const Transfer& transfer) {
  if (family == Family::buffer && transfer.bytes > 4)
    return transfer_buffer_words(machine, transfer.bytes / 4, false);
  bool out_of_line = family == Family::flat && machine.has_many_flat_loads && machine.scratch &&
                     machine.instruction->modifiers.size() == (machine.modifier("offset") ? 1 : 0);
  Value* value =
      out_of_line ? load_flat_out_of_line(machine, transfer)
                  : access_memory(machine, family, 1, transfer.bytes, [&](Value* pointer) {
                      return machine.CreateAlignedLoad(transfer.type(machine), pointer, transfer.alignment(),
                                                       is_coherent(machine, pointer));
                    });
  const Operand& destination = machine.operand(0);
  if (transfer.bytes < 4) value = machine.CreateIntCast(value, machine.getInt32Ty(), transfer.is_signed);
  if (transfer.half >= 0) {
    U32 old(machine.read(destination));
    value = (transfer.half ? join_halves(old, U32(value)) : join_halves(U32(value), old >> 16)).value;
  }
  write_words(machine, destination, 0, value);
}

void store(Machine& machine, Family family, const Transfer& transfer) {
  if (family == Family::buffer && transfer.bytes > 4)
    return transfer_buffer_words(machine, transfer.bytes / 4, true);
  Value* data = read_data(machine, machine.operand(family == Family::buffer ? 0 : 1), transfer);
  access_memory(machine, family, 0, transfer.bytes, [&](Value* pointer) {
    machine.CreateAlignedStore(data, pointer, transfer.alignment());
    return nullptr;
  });
  if (family == Family::group) order_lanes(machine);
}

// Group memory's forms with two addresses, whose offsets count in units of `scale` bytes.
Handler two_addresses(bool stores, Transfer transfer, unsigned scale) {
  return [=](Machine& machine) {
    for (unsigned i : {0, 1}) {
      uint64_t offset = machine.number(i ? "offset1" : "offset0") * scale;
      Value* value = access_memory(
          machine, Family::group, stores ? 0 : 1, transfer.bytes, [&](Value* pointer) -> Value* {
            pointer = machine.CreatePtrAdd(pointer, machine.getInt32(offset));
            if (!stores) return machine.CreateAlignedLoad(transfer.type(machine), pointer, Align(4));
            machine.CreateAlignedStore(read_data(machine, machine.operand(1 + i), transfer), pointer,
                                       Align(4));
            return nullptr;
          });
      if (value) write_words(machine, machine.operand(0), i * transfer.bytes / 4, value);
    }
    if (stores) order_lanes(machine);
  };
}

void load_scalar(Machine& machine, unsigned count) {
  U64 address = U64(machine.read(machine.operand(1), U64::kind)) + machine.number("offset");
  const Operand& offset = machine.operand(2);
  address =
      address + (offset.kind == Operand::registers ? U64(U32(machine.read(offset))) : U64(offset.value));
  Value* pointer = pointer_to(machine, global_as, address.value);
  machine.modifier("dlc");
  Type* type = llvm::FixedVectorType::get(machine.getInt32Ty(), count);
  write_words(machine, machine.operand(0), 0,
              machine.CreateAlignedLoad(type, pointer, Align(4), is_coherent(machine, pointer)));
}

struct Atomic {
  const char* names;        // after the family's "_atomic_"; {0} is the width, and {1} is "_x2" for 64 bits
  const char* group_names;  // after "ds_"; {1} is "rtn_" if it returns the old value
  AtomicRMWInst::BinOp operation;  // BAD_BINOP is compare and swap
  bool is_float = false;
};

constexpr Atomic atomics[] = {
    {"swap{1} swap_b{0}", "wrxchg_{1}b{0} storexchg_{1}b{0}", AtomicRMWInst::Xchg},
    {"cmpswap{1} cmpswap_b{0}", "cmpst_{1}b{0} cmpstore_{1}b{0}", AtomicRMWInst::BAD_BINOP},
    {"add{1} add_u{0}", "add_{1}u{0}", AtomicRMWInst::Add},
    {"sub{1} sub_u{0}", "sub_{1}u{0}", AtomicRMWInst::Sub},
    {"smin{1} min_i{0}", "min_{1}i{0}", AtomicRMWInst::Min},
    {"smax{1} max_i{0}", "max_{1}i{0}", AtomicRMWInst::Max},
    {"umin{1} min_u{0}", "min_{1}u{0}", AtomicRMWInst::UMin},
    {"umax{1} max_u{0}", "max_{1}u{0}", AtomicRMWInst::UMax},
    {"and{1} and_b{0}", "and_{1}b{0}", AtomicRMWInst::And},
    {"or{1} or_b{0}", "or_{1}b{0}", AtomicRMWInst::Or},
    {"xor{1} xor_b{0}", "xor_{1}b{0}", AtomicRMWInst::Xor},
    {"inc{1} inc_u{0}", "inc_{1}u{0}", AtomicRMWInst::UIncWrap},
    {"dec{1} dec_u{0}", "dec_{1}u{0}", AtomicRMWInst::UDecWrap},
    {"csub{1} csub_u{0}", "", AtomicRMWInst::USubSat},
    {"add_f{0}", "add_{1}f{0}", AtomicRMWInst::FAdd, true},
    {"fmin{1} min_f{0}", "min_{1}f{0}", AtomicRMWInst::FMin, true},
    {"fmax{1} max_f{0}", "max_{1}f{0}", AtomicRMWInst::FMax, true},
};

void update(Machine& machine, Family family, const Atomic& atomic, uint8_t bits) {
  StringRef name = machine.instruction->name;
  bool returns =
      family == Family::group ? name.contains("_rtn_") : machine.modifier("glc") || machine.modifier("sc0");
  unsigned address = returns ? 1 : 0, data = family == Family::buffer ? 0 : address + 1;
  Value *value = machine.read(machine.operand(data), {bits}), *expected = nullptr;
  if (atomic.operation == AtomicRMWInst::BAD_BINOP) {
    Operand second = machine.operand(family == Family::group ? data + 1 : data);
    if (family != Family::group) second.first += bits / 32;
    expected = machine.read(second, {bits});
    if (name.starts_with("ds_cmpst_")) std::swap(value, expected);
  }

  constexpr auto order = llvm::AtomicOrdering::Monotonic;  // waits and cache operations do the ordering
  Value* old = access_memory(machine, family, address, bits / 8, [&](Value* pointer) {
    // Private memory has no atomics, and leaving it out lets it stay in registers.
    if (pointer->getType()->getPointerAddressSpace() == private_as) return value;
    if (expected)
      return machine.CreateExtractValue(
          machine.CreateAtomicCmpXchg(pointer, expected, value, {}, order, order), 0);
    Value* operand = machine.CreateBitCast(value, machine.type_of({bits, atomic.is_float}));
    return machine.CreateBitCast(machine.CreateAtomicRMW(atomic.operation, pointer, operand, {}, order),
                                 value->getType());
  });
  if (returns) machine.write(machine.operand(0), old);
}

// Each prefix with each suffix.
std::string combine(StringRef prefixes, StringRef suffixes) {
  llvm::SmallVector<std::string> names;
  for (StringRef prefix : llvm::split(prefixes, ' '))
    for (StringRef suffix : llvm::split(suffixes, ' ')) names.push_back((prefix + suffix).str());
  return llvm::join(names, " ");
}

void add_transfers(Table& table, Family family, StringRef loads, StringRef stores) {
  for (const Transfer& transfer : llvm::concat<const Transfer>(words, narrow_loads))
    table.add(combine(loads, transfer.names), [=](Machine& machine) { load(machine, family, transfer); });
  for (const Transfer& transfer : llvm::concat<const Transfer>(words, narrow_stores))
    table.add(combine(stores, transfer.names), [=](Machine& machine) { store(machine, family, transfer); });
}

void add_atomics(Table& table, Family family, StringRef prefix) {
  for (const Atomic& atomic : atomics)
    for (int bits : {32, 64}) {
      Handler handler = [=](Machine& machine) { update(machine, family, atomic, bits); };
      auto add = [&](const char* names, const char* form) {
        table.add(combine(prefix, fmt::format(fmt::runtime(names), bits, form)), handler);
      };
      if (family != Family::group)
        add(atomic.names, bits == 64 ? "_x2" : "");
      else if (*atomic.group_names)
        for (const char* form : {"", "rtn_"}) add(atomic.group_names, form);
    }
}

}  // namespace

void add_memory_rows(Table& table) {
  for (const auto& [family, name] : {std::pair<Family, std::string>{Family::global, "global"},
                                     {Family::flat, "flat"},
                                     {Family::scratch, "scratch"},
                                     {Family::buffer, "buffer"}}) {
    add_transfers(table, family, name + "_load_", name + "_store_");
    add_atomics(table, family, name + "_atomic_");
  }
  add_transfers(table, Family::group, "ds_read_ ds_load_", "ds_write_ ds_store_");
  add_atomics(table, Family::group, "ds_");
  for (const Transfer& transfer : {Transfer{"b32", 4}, Transfer{"b64", 8}})
    table.add({
        {combine("ds_read2_ ds_load_2addr_", transfer.names), two_addresses(false, transfer, transfer.bytes)},
        {combine("ds_write2_ ds_store_2addr_", transfer.names),
         two_addresses(true, transfer, transfer.bytes)},
        {combine("ds_read2st64_ ds_load_2addr_stride64_", transfer.names),
         two_addresses(false, transfer, 64 * transfer.bytes)},
        {combine("ds_write2st64_ ds_store_2addr_stride64_", transfer.names),
         two_addresses(true, transfer, 64 * transfer.bytes)},
    });
  for (unsigned count : {1, 2, 4, 8, 16})
    table.add(
        fmt::format("s_load_b{} s_load_dword{}", 32 * count, count > 1 ? fmt::format("x{}", count) : ""),
        [=](Machine& machine) { load_scalar(machine, count); });
}

}  // namespace tercel::lifter
