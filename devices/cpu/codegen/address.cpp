#include "devices/cpu/codegen/address.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

namespace tercel::cpu {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

// Offsets in a window are small, so a small constant can be added after widening, where it costs nothing.
constexpr unsigned max_displacement_bits = 24;

Value* number_behind(Value* pointer, const DataLayout& layout) {
  auto* cast = dyn_cast<IntToPtrInst>(pointer);
  return cast && cast->isNoopCast(layout) ? cast->getOperand(0) : pointer;
}

Value* peel_displacement(Value* offset, int64_t& displacement) {
  Value* rest = nullptr;
  const APInt* constant = nullptr;
  if (!match(offset, m_c_Add(m_Value(rest), m_APInt(constant))) ||
      !constant->isSignedIntN(max_displacement_bits))
    return offset;
  displacement += constant->getSExtValue();
  return peel_displacement(rest, displacement);
}

}  // namespace

Value* row_address(Wave& wave, Value* pointer, unsigned row) {
  Value* window = wave.window(pointer->getType()->getPointerAddressSpace());
  if (!window) return wave.CreateIntToPtr(wave.base(pointer, row), wave.getPtrTy());
  int64_t displacement = 0;
  Value* offset = peel_displacement(number_behind(pointer, wave.source_layout), displacement);
  // Signed, because an inactive first lane may be just before the window.
  Value* address = wave.CreatePtrAdd(window, wave.CreateSExt(wave.base(offset, row), wave.getInt64Ty()));
  return wave.CreatePtrAdd(address, wave.getInt64(displacement));
}

LaneAddresses::LaneAddresses(Wave& wave, Value* pointer, uint64_t offset) : wave_(wave) {
  Value* term = number_behind(pointer, wave.source_layout);
  if (Value* window = wave.window(pointer->getType()->getPointerAddressSpace())) {
    auto displacement = static_cast<int64_t>(offset);
    indices_ = wave.vector(peel_displacement(term, displacement));
    base_ = wave.CreatePtrAdd(window, wave.getInt64(displacement));
    return;
  }
  Value* base = wave.getInt64(offset);
  for (Value *left = nullptr, *right = nullptr; match(term, m_Add(m_Value(left), m_Value(right)));
       term = right) {
    if (!wave.shapes.of(left).is_uniform()) std::swap(left, right);
    if (!wave.shapes.of(left).is_uniform()) break;
    base = wave.CreateAdd(base, wave.base(left, 0));
  }
  base_ = wave.CreateIntToPtr(base, wave.getPtrTy());
  narrow(term);
}

void LaneAddresses::narrow(Value* term) {
  Value* index = nullptr;
  uint64_t factor = 0;
  if (match(term, m_Mul(m_Value(index), m_ConstantInt(factor))) && isUInt<24>(factor)) {
    term = index;
    scale_ = factor;
  }
  Type* words = wave_.wide(wave_.getInt32Ty());
  if (term->getType()->isIntegerTy() && match(term, m_ZExtOrSExt(m_Value(index))) &&
      index->getType()->getIntegerBitWidth() <= 32) {
    bool is_signed = isa<SExtInst>(term) || cast<Instruction>(term)->hasNonNeg();
    indices_ = wave_.CreateIntCast(wave_.vector(index), words, is_signed);
    if (is_signed || index->getType()->getIntegerBitWidth() < 32) return;
    // The hardware takes signed indices, so count from the middle of the range.
    indices_ = wave_.CreateXor(indices_, 1U << 31);
    base_ = wave_.CreatePtrAdd(base_, wave_.getInt64(scale_ << 31));
    return;
  }
  indices_ = wave_.vector(term);
  if (term->getType()->isIntegerTy() && ComputeMaxSignificantBits(term, wave_.source_layout) <= 32)
    indices_ = wave_.CreateTrunc(indices_, words);
}

Value* LaneAddresses::at(Value* index) const {
  if (!isa<ConstantPointerNull>(base_))
    return wave_.CreateGEP(ArrayType::get(wave_.getInt8Ty(), scale_), base_, index);
  // LLVM takes whatever is derived from null to be inaccessible.
  Type* type = index->getType()->getWithNewBitWidth(64);
  Value* address = wave_.CreateMul(wave_.CreateSExt(index, type), ConstantInt::get(type, scale_));
  return wave_.CreateIntToPtr(address, type->getWithNewType(wave_.getPtrTy()));
}

Value* LaneAddresses::of(Value* lane) const {
  Type* type = indices_->getType()->getScalarType();
  return at(wave_.CreateLoad(type, wave_.element_of(buffer_, type, lane)));
}

}  // namespace tercel::cpu
