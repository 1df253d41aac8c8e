#include "compiler/lifter/access.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SaveAndRestore.h>

#include "compiler/support.h"

namespace tercel::lifter {
namespace {

using llvm::Align, llvm::SmallVector, llvm::StringRef, llvm::Type, llvm::Value;

unsigned bytes_in(Type* type) { return type->getPrimitiveSizeInBits() / 8; }

void ignore_cache_policy() {
  for (const char* name : {"glc", "slc", "dlc", "sc0", "sc1", "nt", "th", "scope"}) ir().modifier(name);
}

Value* move_aligned(Place place, Type* type, Value* data, bool coherent = false) {
  Align alignment(std::min(bytes_in(type), 4U));
  if (!data) return ir().CreateAlignedLoad(type, place.pointer(), alignment, coherent);
  ir().CreateAlignedStore(data, place.pointer(), alignment);
  return nullptr;
}

// Goes through the words that the bytes lie in, and perhaps one more.
Value* move_misaligned(U32 address, Type* type, Value* data) {
  unsigned count = llvm::divideCeil(bytes_in(type), 4);
  Type* words = llvm::FixedVectorType::get(ir().getInt32Ty(), count);
  Type* word = ir().getInt32Ty();
  U32 shift = address << 3;
  auto place = [&](unsigned i) { return Place{private_as, ((address & ~3U) + 4 * i).value}; };
  SmallVector<U32> old;
  for (unsigned i = 0; i <= count; ++i) old.emplace_back(move_aligned(place(i), word, nullptr));
  Type* whole = bytes_in(type) < 4 ? word : type;
  if (!data) {
    Value* value = llvm::PoisonValue::get(words);
    for (unsigned i = 0; i < count; ++i)
      value = ir().CreateInsertElement(value,
                                       call<U32>(llvm::Intrinsic::fshr, old[i + 1], old[i], shift).value, i);
    return ir().CreateTrunc(ir().CreateBitCast(value, whole), type);
  }
  auto shifted = [&](Value* value, unsigned i) {
    value = ir().CreateBitCast(ir().CreateZExt(value, whole), words);
    auto part = [&](unsigned k) { return k < count ? U32(ir().CreateExtractElement(value, k)) : U32(0); };
    return call<U32>(llvm::Intrinsic::fshl, part(i), part(i - 1), shift);
  };
  for (unsigned i = 0; i <= count; ++i)
    move_aligned(place(i), word,
                 ((old[i] & ~shifted(llvm::Constant::getAllOnesValue(type), i)) | shifted(data, i)).value);
  return nullptr;
}

// The lanes' private memory may be interleaved by words, so there the alignment must be true.
Value* move(Place place, Type* type, Value* data, bool coherent) {
  if (place.space != private_as) return move_aligned(place, type, data, coherent);
  U32 address(place.address);
  if (bytes_in(type) == 1) return move_aligned(place, type, data);
  return ir().branch(
      equal(address & (std::min(bytes_in(type), 4U) - 1), 0).value,
      [&] { return move_aligned(place, type, data); }, [&] { return move_misaligned(address, type, data); });
}

Value* access_flat(U64 address, Access access) {
  // Bitcode's flat pointers are its target's own.
  if (ir().environment.is_inline_assembly()) return access({flat_as, address.value});
  auto in = [&](unsigned space) {
    return access({space, space == global_as ? address.value : U32(address).value});
  };
  U32 aperture(address >> 32);
  return ir().branch(
      equal(aperture, group_aperture).value, [&] { return in(local_as); },
      [&] {
        if (!ir().scratch) return in(global_as);
        return ir().branch(
            equal(aperture, private_aperture).value, [&] { return in(private_as); },
            [&] { return in(global_as); });
      });
}

// A flat access is three accesses and their branches, so a kernel has one function for each size.
llvm::Function* flat_function(Type* type, bool stores) {
  llvm::Module& module = *ir().GetInsertBlock()->getModule();
  std::string name = fmt::format("flat_{}.{}{}", stores ? "store" : "load", bytes_in(type),
                                 type->isVectorTy() ? ".words" : "");
  if (llvm::Function* known = module.getFunction(name)) return known;
  Type* word = ir().getInt32Ty();
  SmallVector<Type*> parameters{ir().getPtrTy(private_as), ir().getInt1Ty(), word, word, word};
  if (stores) parameters.push_back(type);
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(stores ? ir().getVoidTy() : type, parameters, false),
                             llvm::Function::InternalLinkage, name, module);
  function->setDoesNotThrow();
  function->addFnAttr(llvm::Attribute::NoInline);
  function->addParamAttr(4, llvm::Attribute::InReg);

  Machine body(*function, ir().environment);
  if (ir().scratch) body.scratch = function->getArg(0);
  llvm::SaveAndRestore lifting(current_machine, &body);
  auto argument = [&](unsigned index) { return I32(function->getArg(index)); };
  Value* value = body.branch(function->getArg(1), [&] {
    U64 address = (U64(U32(argument(2))) | U64(argument(3)) << 32) + U64(argument(4));
    return access_flat(address, [&](Place place) {
      return move(place, type, stores ? function->getArg(5) : nullptr, false);
    });
  });
  stores ? body.CreateRetVoid() : body.CreateRet(value);
  return function;
}

Value* call_flat(Value* active, U64 address, int64_t offset, Type* type, Value* data) {
  SmallVector<Value*> arguments{
      ir().scratch ? ir().scratch : llvm::PoisonValue::get(ir().getPtrTy(private_as)), active,
      U32(address).value, U32(address >> 32).value, U32(offset).value};
  if (data) arguments.push_back(data);
  Value* value = ir().CreateCall(flat_function(type, data != nullptr), arguments);
  return data ? nullptr : value;
}

// Of a global or flat instruction, without its constant offset.
U64 long_address(Family family, unsigned at) {
  const Operand &address = ir().operand(at), &base = ir().instruction->operands.back();
  if (family == Family::flat || base.kind == Operand::null) return U64(ir().read(address, U64::kind));
  return U64(ir().read(base, U64::kind)) + U64(U32(ir().read(address)));
}

// A buffer instruction's operands are the data, the lane's index and offset, the descriptor and the wave's
// offset.
class Buffer {
 public:
  explicit Buffer(unsigned skip) : offset_(ir().number("offset") + skip) {
    if (has_index_) index_ = U32(ir().read_word(ir().operand(1), 0));
    if (ir().modifier("offen")) offset_ = U32(ir().read_word(ir().operand(1), has_index_)) + offset_;
  }

  // Functions are given the descriptor of private memory in the first registers.
  bool is_surely_private() const {
    return ir().scratch && ir().environment.has_stack_descriptor && !ir().frame_registers.empty() &&
           descriptor_.registers.first == 0 && !has_index_;
  }

  // The wave's offset counts the bytes of all its lanes.
  Place private_place() const {
    U32 start = is_surely_private() ? wave_offset_ : descriptor_.word(0) + wave_offset_;
    return {private_as, ((start >> llvm::Log2_32(ir().environment.wave_size)) + offset_).value};
  }

  Value* access(unsigned bytes, Access access) const {
    auto in_private = [&] { return access(private_place()); };
    auto in_global = [&] { return access_global(bytes, access); };
    if (is_surely_private()) return in_private();
    if (!ir().scratch || has_index_) return in_global();
    return ir().branch(descriptor_.adds_lane_number().value, in_private, in_global);
  }

 private:
  Value* access_global(unsigned bytes, Access access) const {
    Bool is_swizzled = ~equal(descriptor_.word(1) >> (ir().environment.generation < 11 ? 31 : 30), 0);
    ir().trap_if((is_swizzled | descriptor_.adds_lane_number()).value);
    U64 address = descriptor_.base() + U64(wave_offset_) + U64(offset_ + index_ * descriptor_.stride());
    Value* value = nullptr;
    return ir().branch(
        is_inside(bytes).value, [&] { return value = access({global_as, address.value}); },
        [&] { return value ? llvm::Constant::getNullValue(value->getType()) : nullptr; });
  }

  Bool is_inside(unsigned bytes) const {
    U32 records = descriptor_.records();
    if (ir().environment.generation == 9) return (has_index_ ? index_ : offset_) < records;
    // The descriptor chooses the check: the index and the stride, the index, any records at all, or the size.
    U32 check = descriptor_.word(3) >> 28 & 3;
    U64 last = U64(offset_) + (bytes - 1);
    Bool by_index = (index_ < records) & (equal(check, 1) | (last < U64(descriptor_.stride())));
    return choose(equal(check, 3), last + U64(wave_offset_) < U64(records),
                  choose(equal(check, 2), ~equal(records, 0), by_index));
  }

  BufferDescriptor descriptor_{ir().operand(2)};
  bool has_index_ = ir().modifier("idxen") != nullptr;
  U32 index_ = 0, offset_, wave_offset_{ir().read(ir().operand(3))};
};

Place scratch_place(unsigned at) {
  U32 address = U32(ir().read(ir().instruction->operands.back())) + U32(ir().read(ir().operand(at)));
  return {private_as, (address + ir().number("offset")).value};
}

// The place, if it is a fixed one in the frame, which even inactive lanes may touch.
std::optional<Place> frame_slot(Family family, unsigned at, unsigned skip) {
  const Operand& base = ir().instruction->operands.back();
  bool in_frame = base.kind != Operand::registers || llvm::is_contained(ir().frame_registers, base.first);
  if (!ir().scratch || !in_frame || ir().operand(family == Family::buffer ? 1 : at).kind != Operand::null)
    return {};
  if (family == Family::scratch) return scratch_place(at);
  if (family != Family::buffer) return {};
  Buffer buffer(skip);
  return buffer.is_surely_private() ? std::optional(buffer.private_place()) : std::nullopt;
}

}  // namespace

Value* Place::pointer() const {
  if (space != private_as) return ir().CreateIntToPtr(address, ir().getPtrTy(space));
  return ir().CreatePtrAdd(ir().scratch, address);
}

Value* access_memory(Family family, unsigned at, unsigned bytes, Access access, unsigned skip) {
  ignore_cache_policy();
  return ir().branch(ir().active(), [&] {
    int64_t offset = ir().number("offset") + skip;
    switch (family) {
    case Family::buffer: return Buffer(skip).access(bytes, access);
    case Family::group: return access({local_as, (U32(ir().read(ir().operand(at))) + offset).value});
    case Family::flat: return access_flat(long_address(family, at) + offset, access);
    case Family::global: return access({global_as, (long_address(family, at) + offset).value});
    case Family::scratch: break;
    }
    if (ir().scratch) return access(scratch_place(at));
    ir().refuse("it has no private memory");
    return access({local_as, U32(0).value});
  });
}

Value* transfer(Family family, unsigned at, Type* type, Value* data, unsigned skip) {
  ignore_cache_policy();
  if (std::optional<Place> slot = frame_slot(family, at, skip)) {
    Value* old = move(*slot, type, nullptr, false);
    return data ? move(*slot, type, ir().CreateSelect(ir().active(), data, old), false) : old;
  }
  bool coherent = is_coherent(), is_flat = family == Family::flat;
  if (!coherent && (is_flat ? ir().calls_flat_accesses : family == Family::global && ir().is_cold))
    return call_flat(ir().active(), long_address(family, at), ir().number("offset"), type, data);
  auto access = [&](Place place) {
    if (!is_flat || place.space != private_as) return move(place, type, data, coherent);
    return call_flat(ir().getTrue(), U64(U32(place.address)) | U64(private_aperture) << 32, 0, type, data);
  };
  return access_memory(family, at, bytes_in(type), access, skip);
}

bool is_coherent() {
  return ir().modifier("glc") || ir().modifier("sc0") || ir().modifier("sc1") || ir().modifier("scope");
}

void order_lanes() { ir().CreateFence(llvm::AtomicOrdering::AcquireRelease, llvm::SyncScope::SingleThread); }

std::string combine(StringRef prefixes, StringRef suffixes) {
  SmallVector<std::string> names;
  for (StringRef prefix : llvm::split(prefixes, ' '))
    for (StringRef suffix : llvm::split(suffixes, ' ')) names.push_back((prefix + suffix).str());
  return llvm::join(names, " ");
}

}  // namespace tercel::lifter
