// Float arithmetic in the machine's rounding mode. Kernel IR rounds to nearest only, so the other modes are
// worked out from the exact error.
#pragma once

#include "compiler/front/lifter/rows/values.h"

namespace tercel::lifter {

// These take a mode other than to nearest. The exact result is `value + error`, or `a + b`.
llvm::Value* round_directed(Kind kind, Rounding rounding, F64 value, F64 error);
llvm::Value* add_directed(Kind kind, Rounding rounding, F64 a, F64 b);

// The product of narrower floats is exact as a double.
F64 exact_product(Kind kind, F64 a, F64 b);

template <class T>
T rounded_sum(T a, T b) {
  Rounding rounding = ir().rounding(T::kind);
  return rounding == Rounding::nearest ? a + b : T(add_directed(T::kind, rounding, F64(a), F64(b)));
}

template <class T>
T rounded_difference(T a, T b) {
  return ir().rounding(T::kind) == Rounding::nearest ? a - b : rounded_sum(a, T(ir().CreateFNeg(b.value)));
}

template <class T>
T rounded_product(T a, T b) {
  Rounding rounding = ir().rounding(T::kind);
  if (rounding == Rounding::nearest) return a * b;
  return T(round_directed(T::kind, rounding, exact_product(T::kind, F64(a), F64(b)), 0));
}

template <class T>
T rounded_fma(T a, T b, T c) {
  Rounding rounding = ir().rounding(T::kind);
  if (rounding == Rounding::nearest) return call<T>(llvm::Intrinsic::fma, a, b, c);
  return T(add_directed(T::kind, rounding, exact_product(T::kind, F64(a), F64(b)), F64(c)));
}

// A double is narrowed in the doubles' mode.
template <class To, class From>
To rounded_conversion(From a) {
  if (!To::kind.is_float) return To(a);
  Rounding rounding = ir().rounding(From::kind.bits == 64 ? From::kind : To::kind);
  return rounding == Rounding::nearest ? To(a) : To(round_directed(To::kind, rounding, F64(a), 0));
}

}  // namespace tercel::lifter
