// Directed rounding, with no mode register: round to nearest, find which side the exact result is on, and
// step to the neighbour if that is the one wanted.
#include <cmath>

#include "compiler/front/brig/rows.h"

namespace tercel::brig {
namespace {

enum Direction : uint8_t { nearest, to_zero, up, down };

Direction direction(const Body& b) {
  constexpr uint8_t first_explicit = 2;
  if (b.it.rounding < first_explicit) return b.program.rounds_to_zero ? to_zero : nearest;
  return static_cast<Direction>((b.it.rounding - first_explicit) % 4);
}

Value* real(Value* like, double value) { return llvm::ConstantFP::get(like->getType(), value); }

Value* fma(Body& b, Value* x, Value* y, Value* z) {
  return b.call_intrinsic(x->getType(), intrinsic::fma, {x, y, z});
}

Value* step(Body& b, Value* result, Value* too_high, Value* too_low) {
  Value* bits = b.CreateBitCast(result, b.getIntNTy(result->getType()->getScalarSizeInBits()));
  Value* negative = b.CreateIsNeg(bits);
  Value* outwards = direction(b) == to_zero ? b.getFalse()
                    : direction(b) == up    ? b.CreateNot(negative)
                                            : negative;
  Value* grow = b.CreateAnd(outwards, b.CreateSelect(negative, too_high, too_low));
  Value* shrink = b.CreateAnd(b.CreateNot(outwards), b.CreateSelect(negative, too_low, too_high));
  bits = b.CreateSub(b.CreateAdd(bits, b.CreateZExt(grow, bits->getType())),
                     b.CreateZExt(shrink, bits->getType()));
  return b.CreateBitCast(bits, result->getType());
}

// `error` has the sign of the exact result less `result`. It may be NaN where they are the same.
Value* step(Body& b, Value* result, Value* error) {
  return step(b, result, b.CreateFCmpOLT(error, real(error, 0)), b.CreateFCmpOGT(error, real(error, 0)));
}

std::pair<Value*, Value*> sum_and_error(Body& b, Value* x, Value* y) {
  Value *sum = b.CreateFAdd(x, y), *from_y = b.CreateFSub(sum, x);
  return {sum, b.CreateFAdd(b.CreateFSub(x, b.CreateFSub(sum, from_y)), b.CreateFSub(y, from_y))};
}

// Brings the larger of x * y and z near 1, so that nothing overflows or underflows. A term that is far
// smaller matters only by its sign, so it may grow.
void rescale(Body& b, Value*& x, Value*& y, Value*& z, Value*& near) {
  constexpr int exponent_of_zero = -4000, negligible = -300;
  auto integer = [&](int value) { return llvm::ConstantInt::getSigned(b.getInt32Ty(), value); };
  auto max = [&](Value* m, Value* n) { return b.CreateBinaryIntrinsic(intrinsic::smax, m, n); };
  auto split = [&](Value*& value) {
    Value* both = b.CreateIntrinsic(intrinsic::frexp, {value->getType(), b.getInt32Ty()}, {value});
    value = b.CreateExtractValue(both, 0);
    return b.CreateSelect(b.CreateFCmpOEQ(value, real(value, 0)), integer(exponent_of_zero),
                          b.CreateExtractValue(both, 1));
  };
  Value *of_x = split(x), *of_product = b.CreateAdd(of_x, split(y)), *of_z = split(z),
        *top = max(of_product, of_z);
  x = b.CreateLdexp(x, max(b.CreateSub(of_product, top), integer(negligible)));
  z = b.CreateLdexp(z, max(b.CreateSub(of_z, top), integer(negligible)));
  near = b.CreateLdexp(near, b.CreateNeg(top));
}

// A double with the sign of x * y + z - near, exactly.
Value* residue(Body& b, Value* x, Value* y, Value* z, Value* near) {
  if (x->getType()->isDoubleTy()) rescale(b, x, y, z, near);
  for (Value** value : {&x, &y, &z, &near}) *value = b.CreateFPExt(*value, b.getDoubleTy());
  Value* product = b.CreateFMul(x, y);
  auto [low_sum, lowest] = sum_and_error(b, z, fma(b, x, y, b.CreateFNeg(product)));
  auto [high, low] = sum_and_error(b, product, low_sum);
  return b.CreateFAdd(b.CreateFAdd(b.CreateFSub(high, near), low), lowest);
}

// `compute` gives x * y + z to nearest, from x and z. When rounding down, terms that cancel give -0.
Value* rounded_sum(Body& b, Value* x, Value* y, Value* z,
                   llvm::function_ref<Value*(Value*, Value*)> compute) {
  Value* near =
      direction(b) == down ? b.CreateFNeg(compute(b.CreateFNeg(x), b.CreateFNeg(z))) : compute(x, z);
  return direction(b) == nearest ? near : step(b, near, residue(b, x, y, z, near));
}

Value* narrow(Body& b, Value* x, llvm::Type* type) {
  Value* near = b.CreateFPCast(x, type);
  if (direction(b) == nearest || type->getScalarSizeInBits() >= x->getType()->getScalarSizeInBits())
    return near;
  Value* back = b.CreateFPExt(near, x->getType());
  return step(b, near, b.CreateFCmpOGT(back, x), b.CreateFCmpOLT(back, x));
}

Value* to_integer(Body& b, Value* x, llvm::Type* type, bool is_signed) {
  return b.call_intrinsic(type, is_signed ? intrinsic::fptosi_sat : intrinsic::fptoui_sat, x);
}

Value* from_integer(Body& b, Value* x, llvm::Type* type, bool is_signed) {
  if (type->isHalfTy()) return narrow(b, from_integer(b, x, b.getFloatTy(), is_signed), type);
  Value* near = is_signed ? b.CreateSIToFP(x, type) : b.CreateUIToFP(x, type);
  if (direction(b) == nearest) return near;
  using enum llvm::CmpInst::Predicate;
  Value* back = to_integer(b, near, x->getType(), is_signed);
  Value* past_all =
      b.CreateFCmpOGE(near, real(near, std::ldexp(1.0, x->getType()->getScalarSizeInBits() - is_signed)));
  return step(b, near, b.CreateOr(past_all, b.CreateICmp(is_signed ? ICMP_SGT : ICMP_UGT, back, x)),
              b.CreateICmp(is_signed ? ICMP_SLT : ICMP_ULT, back, x));
}

}  // namespace

Value* rounded_add(Body& b, Value* x, Value* y) {
  return rounded_sum(b, x, real(x, 1), y,
                     [&](Value* first, Value* second) { return b.CreateFAdd(first, second); });
}

Value* rounded_fma(Body& b, Value* x, Value* y, Value* z) {
  return rounded_sum(b, x, y, z, [&](Value* first, Value* last) { return fma(b, first, y, last); });
}

Value* rounded_multiply(Body& b, Value* x, Value* y) {
  return rounded_sum(b, x, y, real(x, 0), [&](Value* first, Value*) { return b.CreateFMul(first, y); });
}

Value* rounded_divide(Body& b, Value* x, Value* y) {
  Value* near = b.CreateFDiv(x, y);
  if (direction(b) == nearest) return near;
  // An infinity has no residue, so an overflow starts from the largest number.
  Value* overflowed = b.CreateAnd({b.createIsFPClass(near, llvm::fcInf), b.createIsFPClass(x, llvm::fcFinite),
                                   b.CreateFCmpONE(y, real(y, 0))});
  Value* largest =
      llvm::ConstantFP::get(x->getType(), llvm::APFloat::getLargest(x->getType()->getFltSemantics()));
  near = b.CreateSelect(overflowed, b.CreateCopySign(largest, near), near);
  Value* rest = residue(b, b.CreateFNeg(near), y, x, real(x, 0));
  return step(b, near, b.CreateSelect(b.CreateFCmpOLT(y, real(y, 0)), b.CreateFNeg(rest), rest));
}

Value* rounded_sqrt(Body& b, Value* x) {
  Value* near = b.CreateUnaryIntrinsic(intrinsic::sqrt, x);
  return direction(b) == nearest ? near : step(b, near, residue(b, b.CreateFNeg(near), near, x, real(x, 0)));
}

// A float that does not fit an integer saturates, whether or not the instruction asks for that.
Value* convert(Body& b, Value* x) {
  constexpr llvm::Intrinsic::ID whole[] = {intrinsic::rint, intrinsic::trunc, intrinsic::ceil,
                                           intrinsic::floor};
  llvm::Type* type = b.result_type();
  const bool from_float = x->getType()->isFloatingPointTy(), from_signed = b.it.source_type.is_signed();
  if (b.it.source_type.is_packed()) refuse("its source is packed");
  if (type->isIntegerTy(1)) return from_float ? b.CreateFCmpUNE(x, real(x, 0)) : b.CreateIsNotNull(x);
  if (type->isFloatingPointTy())
    return from_float ? narrow(b, x, type) : from_integer(b, x, type, from_signed);
  if (!from_float) return b.CreateIntCast(x, type, from_signed);
  return to_integer(b, b.CreateUnaryIntrinsic(whole[direction(b)], x), type, b.it.type.is_signed());
}

}  // namespace tercel::brig
